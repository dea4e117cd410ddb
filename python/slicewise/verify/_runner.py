"""Keeps onnxruntime in another process, since it crashes on some inputs."""

from __future__ import annotations

import contextlib
import pickle
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any, Literal, NamedTuple, cast

from .._core import Error

if TYPE_CHECKING:
    from ._items import ItemAxes

LEVELS = {
    "none": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "all": "ORT_ENABLE_ALL",
}

Feeds = dict[str, Any]


@dataclass(frozen=True)
class Runnable:
    source: str | bytes
    data_folder: str | None
    is_random: bool


class Tolerance(NamedTuple):
    relative: float
    # Below the smallest normal number a float has fewer digits, so no element is judged on a smaller scale.
    least_scale: float


@dataclass(frozen=True)
class Job:
    first: Runnable
    second: Runnable
    level: str
    tolerance: Tolerance
    item_axes: ItemAxes | None = None


class Verdict(NamedTuple):
    """It is "unstable" if both models ran, but rounding or chance decides what the first one gives."""

    kind: Literal["agrees", "differs", "skipped", "unstable"]
    why: str = ""


def send(stream: IO[bytes], message: object) -> None:
    pickle.dump(message, stream)
    stream.flush()


class Runner:
    """The worker answers a request with verdicts that hold should it crash next, and then with the final one."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._worker: subprocess.Popen[bytes] | None = None
        self._log = tempfile.TemporaryFile()  # noqa: SIM115, closed by close()

    def load(self) -> Verdict:
        """Starts a worker. It "agrees" if both models load."""
        command = [sys.executable, "-m", f"{__package__}._worker"]
        self._worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log)
        return self._ask(self._worker, self._job)

    def compare(self, feeds: Feeds) -> Verdict:
        loaded = self.load() if self._worker is None else Verdict("agrees")
        if self._worker is None or loaded.kind != "agrees":
            self._stop()
            return loaded
        return self._ask(self._worker, feeds)

    def _ask(self, worker: subprocess.Popen[bytes], request: Job | Feeds) -> Verdict:
        verdict: Verdict | None = None
        try:
            send(cast(IO[bytes], worker.stdin), request)
            is_final = False
            while not is_final:
                is_final, verdict = pickle.load(cast(IO[bytes], worker.stdout))
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            # Status 1 is a Python exception, which is no crash of a model.
            if worker.wait() == 1:
                verdict = None
            self._stop()
        if verdict is None:
            self._log.seek(0)
            last_line = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise Error(f"the process that runs onnxruntime failed: {last_line}")
        return verdict

    def close(self) -> None:
        self._stop()
        self._log.close()

    def _stop(self) -> None:
        if self._worker is not None:
            with contextlib.suppress(BrokenPipeError), self._worker:
                self._worker.kill()
            self._worker = None
