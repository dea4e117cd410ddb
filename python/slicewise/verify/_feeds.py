"""Makes values for a model's inputs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx

from .._core import InputError
from ._graphs import ModelFile, all_nodes
from ._runner import Feeds
from ._sizes import Interface, Shapes


class Ranges(NamedTuple):
    floats: tuple[float, float]
    integers: tuple[int, int]


# An integer may be an index, a divisor or a length. These are tried in turn until the first model runs.
LADDER = (
    Ranges((-1, 1), (-8, 8)),
    Ranges((-1, 1), (1, 3)),
    Ranges((-1, 1), (0, 1)),
    Ranges((0.1, 1), (1, 1)),
    Ranges((0.1, 1), (0, 0)),
)
# Floats that pass a logarithm, and floats that reach the bounds of a Clip.
OTHER_FLOATS = ((0.1, 2.0), (-10.0, 10.0))

# Operators that pass their first input's values on.
_CARRIERS = {"Cast", "Expand", "Flatten", "Identity", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"}
# The length of a sequence, and each open dim of its items.
_ITEM_SIZE = 2


def _table_lengths(model: ModelFile, interface: Interface) -> dict[str, int]:
    """For each tensor that indexes tables of fixed length, the shortest."""
    lengths: dict[str, int] = {}
    for node in reversed(model.proto.graph.node):
        index, length = "", None
        if node.op_type == "Gather" and node.input[0] in interface.facts:
            shape = interface.facts[node.input[0]].shape
            axis = next((each.i for each in node.attribute if each.name == "axis"), 0)
            index, length = node.input[1], shape[axis] if shape else None
        elif node.op_type in _CARRIERS:
            index, length = node.input[0], lengths.get(node.output[0])
        if isinstance(length, int) and length > 0:
            lengths[index] = min(length, lengths.get(index, length))
    return lengths


class FeedMaker:
    def __init__(self, model: ModelFile, interface: Interface) -> None:
        self._types = {each.name: each.type for each in model.proto.graph.input if each.name in interface.required}
        self._table_lengths = _table_lengths(model, interface)
        self._has_attention = any(
            node.op_type == "Softmax" or node.op_type.endswith("Attention") for node in all_nodes(model.proto)
        )
        self._defaults = {
            tensor.name: tensor for tensor in model.proto.graph.initializer if tensor.name in interface.optional
        }
        self._folder = model.folder or ""
        self._generator = np.random.default_rng(0)

    def make(self, shapes: Shapes, ranges: Ranges, given: Feeds) -> Feeds:
        missing = {name: type for name, type in self._types.items() if name not in given}
        return {name: self._value(name, type, shapes.get(name), ranges) for name, type in missing.items()} | given

    def overrides(self, given: Feeds) -> Iterator[Feeds]:
        """Other values for initializers that are inputs: all floats at once, but integers singly, since many fail."""
        floats = {}
        for name, tensor in self._defaults.items():
            if name in given:
                continue
            default = onnx.numpy_helper.to_array(tensor, self._folder)
            if default.dtype.kind == "f":
                # The sign and the magnitude stay, as a variance or a deep network's weights need.
                factor = self._generator.uniform(1.1, 1.5, default.shape)
                floats[name] = np.asarray(np.where(default == 0, factor - 1, default * factor), default.dtype)
            elif default.dtype.kind == "b":
                yield {name: np.asarray(~default)}
            elif default.dtype.kind == "O":
                yield {name: np.full(default.shape, "b c", object)}
            elif default.dtype.kind in "iu":
                yield {name: np.asarray(default + 1, default.dtype)}
                yield {name: np.asarray(default - 1, default.dtype)}
        if floats:
            yield floats

    def _value(self, name: str, type: onnx.TypeProto, shape: Sequence[int] | None, ranges: Ranges) -> Any:
        if type.HasField("optional_type"):
            return self._value(name, type.optional_type.elem_type, shape, ranges)
        if type.HasField("sequence_type"):
            return [self._value(name, type.sequence_type.elem_type, None, ranges) for _ in range(_ITEM_SIZE)]
        if not type.HasField("tensor_type"):
            raise InputError(f"verify cannot make values for input {name!r}, which is no tensor; give them in inputs")
        if shape is None:
            shape = [dim.dim_value if dim.dim_value > 0 else _ITEM_SIZE for dim in type.tensor_type.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(type.tensor_type.elem_type)
        if dtype.kind == "O":
            return np.array(self._generator.choice(["a", "b c"], shape), object)
        if dtype.kind in "iub":
            return np.asarray(self._integers(name, shape, dtype.kind, ranges), dtype)
        return np.asarray(self._generator.uniform(*ranges.floats, shape), dtype)

    def _integers(self, name: str, shape: Sequence[int], kind: str, ranges: Ranges) -> Any:
        low, high = ranges.integers
        if name in self._table_lengths and ranges.integers == LADDER[0].integers:
            return self._generator.integers(0, self._table_lengths[name], shape)
        if self._has_attention and len(shape) > 1 and low < high:
            # It may be a mask. Fused attention agrees with its formula only on ones, padded with zeros at the end.
            lengths = self._generator.integers(1, max(shape[-1], 1), (*shape[:-1], 1), endpoint=True)
            return np.arange(shape[-1]) < lengths
        if kind == "b":
            return self._generator.integers(0, 1, shape, endpoint=True) if low < high else np.full(shape, low)
        return self._generator.integers(max(low, 0) if kind == "u" else low, high, shape, endpoint=True)
