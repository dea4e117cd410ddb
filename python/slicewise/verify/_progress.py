"""Says on standard error what a long comparison is doing."""

from __future__ import annotations

import shutil
import sys
import time

# A log gets a line this often at most, so that a short run leaves none.
_LOG_SECONDS = 15


class Progress:
    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled and sys.stderr is not None
        self._on_terminal = self._enabled and sys.stderr.isatty()
        self._last_line = time.monotonic()

    def show(self, text: str) -> None:
        if self._on_terminal:
            width = shutil.get_terminal_size().columns - 1
            print(f"\r\x1b[K{text[:width]}", end="", file=sys.stderr, flush=True)
        elif self._enabled and time.monotonic() - self._last_line >= _LOG_SECONDS:
            print(text, file=sys.stderr, flush=True)
            self._last_line = time.monotonic()

    def close(self) -> None:
        if self._on_terminal:
            self.show("")
