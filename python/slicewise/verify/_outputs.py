"""Tells rounding from a real difference between two sets of outputs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._runner import Tolerance

Array = NDArray[Any]
Outputs = dict[str, Any]

# For normally distributed values, these times the lower quartile and the geometric mean of the magnitudes are about
# the standard deviation. Unlike it, they ignore a few huge elements.
_PER_QUARTILE = 3
_PER_GEOMETRIC_MEAN = 2
# A row or a channel with fewer elements says too little about its scale.
_LEAST_SAMPLE = 16
# Ties and cancellation account for no more of a tensor than this share, or this count.
_RARE_SHARE = 0.01
_RARE_COUNT = 8


def _leaves(value: Any, label: str) -> Iterator[tuple[str, Array]]:
    """The tensors in a sequence or a map, and its length or keys."""
    if isinstance(value, dict):
        yield f"the keys of {label}", np.array(list(value))
        yield label, np.array(list(value.values()))
    elif isinstance(value, list):
        yield f"the length of {label}", np.array(len(value))
        for index, item in enumerate(value):
            yield from _leaves(item, f"{label}[{index}]")
    else:
        yield label, np.asarray(value)


def _flatten(outputs: Outputs) -> dict[str, Array]:
    return {label: leaf for name, value in outputs.items() for label, leaf in _leaves(value, repr(name))}


def is_all_nan(outputs: Outputs) -> bool:
    filled = [leaf for leaf in _flatten(outputs).values() if leaf.size]
    return bool(filled) and all(leaf.dtype.kind == "f" and np.isnan(leaf).all() for leaf in filled)


def _unequal(a: Array, b: Array) -> Array:
    unequal = np.asarray(a != b)
    return np.asarray(unequal & ~(np.isnan(a) & np.isnan(b))) if a.dtype.kind == "f" else unequal


def _distance(a: Array, b: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(np.abs(a.astype(np.float64) - b.astype(np.float64)))


def _scale(values: Array) -> Array:
    """Each element's magnitude, or more if it is small among its like: then it is a sum whose terms cancelled.

    Of the whole tensor and of each row or channel that holds the element, the smallest scale counts. So neither a
    mask of -1e9, nor box corners beside scores, hide a change in the small elements.
    """
    magnitude = np.where(np.isfinite(values), np.abs(values), 0).astype(np.float64)
    counted = magnitude > 0
    if not counted.any():
        return magnitude
    distinct = np.unique(magnitude[counted])
    typical = np.asarray(_PER_QUARTILE * distinct[(distinct.size - 1) // 4])
    logarithm = np.log(np.where(counted, magnitude, 1))
    for axis in range(values.ndim):
        others = tuple(each for each in range(values.ndim) if each != axis)
        count = counted.sum(others, keepdims=True)
        mean = np.exp(logarithm.sum(others, keepdims=True) / np.maximum(count, 1))
        typical = np.minimum(typical, np.where(count >= _LEAST_SAMPLE, _PER_GEOMETRIC_MEAN * mean, np.inf))
    return np.asarray(np.maximum(magnitude, typical))


class _Mismatch:
    """One tensor of both models. `wrong` marks the elements that differ, or is None if the type or shape does."""

    def __init__(self, label: str, expected: Array, actual: Array, tolerance: Tolerance) -> None:
        self.label = label
        self.expected = expected
        self.actual = actual
        self.has_unstable_shape = False
        self.wrong: Array | None = None
        if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
            return
        self.wrong = _unequal(expected, actual)
        if expected.dtype.kind == "f" and self.wrong.any():
            allowed = tolerance.relative * np.maximum(_scale(expected), tolerance.least_scale)
            self.wrong = self.wrong & ~(_distance(expected, actual) <= allowed)

    def remains(self) -> bool:
        return self.wrong is None or bool(self.wrong.any())

    def allow_for(self, nearby: Array) -> None:
        if nearby.shape != self.expected.shape:
            self.has_unstable_shape = self.wrong is None and self.expected.dtype == self.actual.dtype
        elif self.wrong is not None:
            self.wrong = self.wrong & _unequal(nearby, self.actual)
            if self.expected.dtype.kind == "f":
                moved = _distance(self.expected, nearby)
                self.wrong = self.wrong & ~(np.isfinite(moved) & (_distance(self.expected, self.actual) <= moved))

    def __str__(self) -> str:
        a, b = self.expected, self.actual
        if self.wrong is None:
            return f"{self.label} is {b.dtype}{list(b.shape)}, not {a.dtype}{list(a.shape)}"
        is_number = a.dtype.kind in "fiu"
        error = _distance(a, b) if is_number else np.ones(a.shape)
        worst = tuple(map(int, np.unravel_index(np.where(self.wrong, error, -1).argmax(), a.shape)))
        text = f"{self.label}{list(worst) if worst else ''} is {b[worst]!s}, not {a[worst]!s}"
        if is_number and np.isfinite(error[worst]):
            text += f", off by {error[worst]:.3g}"
        return f"{text} ({np.count_nonzero(self.wrong)} of {a.size} elements differ)"


class Comparison:
    def __init__(self, expected: Outputs, actual: Outputs, tolerance: Tolerance) -> None:
        theirs = _flatten(actual)
        self._tolerance = tolerance
        # Items that only one sequence has show in its length.
        self._mismatches = [
            _Mismatch(label, leaf, theirs[label], tolerance)
            for label, leaf in _flatten(expected).items()
            if label in theirs
        ]
        for name in expected:
            if type(expected[name]) is not type(actual[name]):
                kinds = [np.array(type(outputs[name]).__name__, object) for outputs in (expected, actual)]
                self._mismatches.insert(0, _Mismatch(f"the type of {name!r}", kinds[0], kinds[1], tolerance))

    def _remaining(self) -> list[_Mismatch]:
        return [each for each in self._mismatches if each.remains()]

    def difference(self) -> str | None:
        """Which output differs, where and by how much."""
        remaining = self._remaining()
        if not remaining:
            return None
        others = f", and {len(remaining) - 1} more of the outputs" if len(remaining) > 1 else ""
        return f"{remaining[0]}{others}"

    def is_chance(self, again: Outputs) -> bool:
        """Whether all that differs also differs between two runs of the first model."""
        leaves = _flatten(again)
        return all(
            each.label in leaves and _Mismatch(each.label, each.expected, leaves[each.label], self._tolerance).remains()
            for each in self._remaining()
        )

    def allow_for(self, nearby: Outputs) -> None:
        """Accepts elements that move as far in the first model itself when its inputs are rounded otherwise."""
        leaves = _flatten(nearby)
        for each in self._remaining():
            if each.label in leaves:
                each.allow_for(leaves[each.label])

    def is_widespread(self) -> bool:
        return any(
            each.wrong is not None and np.count_nonzero(each.wrong) > max(_RARE_COUNT, _RARE_SHARE * each.wrong.size)
            for each in self._mismatches
        )

    def is_unstable(self) -> bool:
        return all(each.has_unstable_shape for each in self._remaining())
