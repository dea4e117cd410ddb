"""The process that runs both models, at one level of the optimiser."""

from __future__ import annotations

import os
import pickle
import signal
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime

from ._outputs import Comparison, Outputs, is_all_nan
from ._runner import LEVELS, Feeds, Job, Runnable, Verdict, send

# Inputs move by up to this share of the tolerance: several roundings' worth, yet too little to hide a real change.
_NUDGE = 0.2
# Enough for an element that sits on a tie to be pushed over it.
_NUDGE_PAIRS = 8


class ModelFailure(Exception):
    pass


class Session:
    def __init__(self, model: Runnable, level: str) -> None:
        self._model = model
        self._level = level
        self._session: Any = None

    def load(self) -> None:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, LEVELS[self._level])
        options.log_severity_level = 4
        # The threads of the idle session would compete with those of the busy one.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if isinstance(self._model.source, bytes) and self._model.data_folder is not None:
            key = "session.model_external_initializers_file_folder_path"
            options.add_session_config_entry(key, self._model.data_folder)
        onnxruntime.set_seed(0)
        self._session = None
        try:
            self._session = onnxruntime.InferenceSession(
                self._model.source, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # onnxruntime's errors share no narrower base class
            raise ModelFailure(str(error).strip()) from None

    def run(self, feeds: Feeds, restart: bool = False) -> Outputs:
        """A random node goes on from its last draw, unless `restart` is given."""
        if self._session is None or (restart and self._model.is_random):
            self.load()
        names = [output.name for output in self._session.get_outputs()]
        try:
            return dict(zip(names, self._session.run(None, feeds), strict=True))
        except Exception as error:
            raise ModelFailure(str(error).strip()) from None


def _is_float(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == "f"


def _nudged(feeds: Feeds, amount: float, seed: int) -> Feeds:
    generator = np.random.default_rng(seed)
    moved = dict(feeds)
    for name, value in feeds.items():
        if _is_float(value):
            moved[name] = np.asarray(value * (1 + amount * generator.uniform(-1, 1, value.shape)), value.dtype)
    return moved


class Pair:
    def __init__(self, job: Job, on_crash: Callable[[Verdict], None]) -> None:
        self._job = job
        self._on_crash = on_crash
        self._first = Session(job.first, job.level)
        self._second = Session(job.second, job.level)

    def load(self) -> Verdict:
        self._on_crash(Verdict("skipped", "onnxruntime crashes on loading the first model"))
        try:
            self._first.load()
        except ModelFailure as error:
            return Verdict("skipped", f"onnxruntime cannot load the first model: {error}")
        self._on_crash(Verdict("differs", "onnxruntime crashes on loading the second model"))
        try:
            self._second.load()
        except ModelFailure as error:
            return Verdict("differs", f"onnxruntime cannot load the second model: {error}")
        return Verdict("agrees")

    def compare(self, feeds: Feeds, restart: bool = False) -> Verdict:
        self._on_crash(Verdict("skipped", "the first model crashed"))
        try:
            expected = self._run_first(feeds, restart)
        except ModelFailure as error:
            return Verdict("skipped", str(error))
        self._on_crash(Verdict("differs", "the second model crashed"))
        try:
            actual = self._second.run(feeds, restart)
        except ModelFailure as error:
            return Verdict("differs", f"only the second model fails: {error}")

        comparison = Comparison(expected, actual, self._job.tolerance)
        if comparison.difference() is None:
            return Verdict("skipped", "every output is NaN") if is_all_nan(expected) else Verdict("agrees")
        if self._job.first.is_random and not restart:
            # A failed run may have left the two models at different draws.
            return self.compare(feeds, restart=True)
        return self._judge(comparison, feeds)

    def _run_first(self, feeds: Feeds, restart: bool) -> Outputs:
        if self._job.item_axes is None:
            return self._first.run(feeds, restart)
        return self._job.item_axes.run_apart(lambda part: self._first.run(part, restart), feeds)

    def _judge(self, comparison: Comparison, feeds: Feeds) -> Verdict:
        """Runs the first model again, to tell a real difference from chance and from amplified rounding."""
        self._on_crash(Verdict("differs", comparison.difference() or ""))
        if (again := self._rerun(feeds)) is not None and comparison.is_chance(again):
            return Verdict("unstable", "the first model gives other outputs on each run")
        amount = _NUDGE * self._job.tolerance.relative
        can_nudge = amount > 0 and any(map(_is_float, feeds.values()))
        for seed in range(_NUDGE_PAIRS if can_nudge else 0):
            for sign in (1, -1):
                if (nearby := self._rerun(_nudged(feeds, sign * amount, seed))) is not None:
                    comparison.allow_for(nearby)
            if comparison.difference() is None or comparison.is_widespread():
                break
        why = comparison.difference()
        if why is None:
            return Verdict("agrees")
        if comparison.is_unstable():
            return Verdict("unstable", f"{why}, but rounding changes that shape in the first model too")
        return Verdict("differs", why)

    def _rerun(self, feeds: Feeds) -> Outputs | None:
        try:
            return self._run_first(feeds, restart=True)
        except ModelFailure:
            return None


def main() -> None:
    # Ctrl-C is for the parent, which ends this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # What onnxruntime prints must not get among the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    onnxruntime.set_default_logger_severity(4)
    np.seterr(all="ignore")

    pair = Pair(pickle.load(sys.stdin.buffer), on_crash=lambda verdict: send(answers, (False, verdict)))
    send(answers, (True, pair.load()))
    while True:
        try:
            feeds = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        send(answers, (True, pair.compare(feeds)))


if __name__ == "__main__":
    main()
