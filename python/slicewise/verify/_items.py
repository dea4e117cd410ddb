"""Runs a model of a fixed batch as if it had a free one, a few items at a time."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core import InputError

if TYPE_CHECKING:
    import onnx

    from ._runner import Feeds
    from ._sizes import Interface, Shapes


@dataclass(frozen=True)
class ItemAxes:
    """Where the second model has its batch."""

    symbol: str
    count: int  # of items in one run of the first model
    inputs: dict[str, int]
    outputs: dict[str, int]
    ranks: dict[str, int]  # of the outputs

    def items_in(self, feeds: Feeds) -> int | None:
        return next((int(feeds[name].shape[axis]) for name, axis in self.inputs.items() if name in feeds), None)

    def widen(self, shapes: Shapes, items: int) -> Shapes:
        return {
            name: [items if axis == self.inputs.get(name) else size for axis, size in enumerate(shape)]
            for name, shape in shapes.items()
        }

    def run_apart(self, run: Callable[[Feeds], dict[str, Any]], feeds: Feeds) -> dict[str, Any]:
        runs = max((self.items_in(feeds) or 0) // self.count, 1)
        parts = {name: np.array_split(feeds[name], runs, axis) for name, axis in self.inputs.items()}
        results = [run(feeds | {name: each[i].copy() for name, each in parts.items()}) for i in range(runs)]
        return {name: self._join(name, [each[name] for each in results]) for name in results[0]}

    def _join(self, name: str, parts: list[Any]) -> Any:
        """Parts that do not fit the second model's declaration stay a list, which differs from any tensor."""
        if not all(isinstance(part, np.ndarray) for part in parts):
            return parts[0] if len(parts) == 1 else parts
        if name not in self.outputs:
            is_float = parts[0].dtype.kind == "f"
            return parts[0] if all(np.array_equal(parts[0], part, equal_nan=is_float) for part in parts) else parts
        join = np.stack if parts[0].ndim < self.ranks[name] else np.concatenate
        try:
            return join(parts, self.outputs[name])
        except ValueError:
            return parts


def _dim_names(values: Iterable[onnx.ValueInfoProto]) -> dict[str, list[str]]:
    return {each.name: [dim.dim_param for dim in each.type.tensor_type.shape.dim] for each in values}


def find_item_axes(first: Interface, second: onnx.GraphProto) -> ItemAxes:
    """The batch is a dim that only the second model has free: one with "batch" in its name, or else the first."""
    inputs, outputs = _dim_names(second.input), _dim_names(second.output)
    freed = {
        symbol: dim.evaluate({})
        for name, dims in first.dims.items()
        for dim, symbol in zip(dims, inputs.get(name, ()), strict=False)
        if symbol and not dim.symbols and dim != 0
    }
    if not freed:
        raise InputError(
            "to compare by item, the second model must name an input dim that is fixed in the first; "
            "fix the first model's batch with set"
        )
    symbol = next((each for each in freed if "batch" in each.lower()), next(iter(freed)))
    mention = re.compile(rf"(?<!\w){re.escape(symbol)}(?!\w)")
    return ItemAxes(
        symbol,
        freed[symbol],
        {name: inputs[name].index(symbol) for name in first.dims if symbol in inputs.get(name, ())},
        {name: axis for name, dims in outputs.items() for axis, dim in enumerate(dims) if mention.search(dim)},
        {name: len(dims) for name, dims in outputs.items()},
    )
