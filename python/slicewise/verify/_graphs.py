"""Reads what `verify` needs from a model's nodes, and seeds the random ones."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

import onnx
import onnx.inliner

from .._core import InputError
from ._runner import Runnable

# Each operator that draws numbers, and the type of its `seed`.
_SEED_TYPES = {
    "Bernoulli": float,
    "Multinomial": float,
    "RandomNormal": float,
    "RandomNormalLike": float,
    "RandomUniform": float,
    "RandomUniformLike": float,
    "Dropout": int,
}
# The generator's first draws from small neighbouring seeds are nearly equal.
_SEED_STRIDE = 104_729


def _subgraphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    for attribute in node.attribute:
        yield from [attribute.g] if attribute.HasField("g") else attribute.graphs


def _walk(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for graph in _subgraphs(node):
            yield from _walk(graph.node)


def all_nodes(model: onnx.ModelProto) -> Iterator[onnx.NodeProto]:
    for owner in (model.graph, *model.functions):
        yield from _walk(owner.node)


def _tensors(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    graphs = [model.graph]
    for node in all_nodes(model):
        graphs += _subgraphs(node)
        for attribute in node.attribute:
            yield attribute.t
            yield from attribute.tensors
    for graph in graphs:
        yield from graph.initializer
        yield from (sparse.values for sparse in graph.sparse_initializer)


def _is_random(node: onnx.NodeProto) -> bool:
    if node.op_type == "Dropout" and len(node.input) < 3:  # no training_mode
        return False
    return node.op_type in _SEED_TYPES and node.domain in ("", "ai.onnx")


class ModelFile:
    def __init__(self, source: bytes | os.PathLike[str] | str, role: str) -> None:
        self.source = source if isinstance(source, bytes) else os.fspath(source)
        self.folder = None if isinstance(self.source, bytes) else os.path.dirname(os.path.abspath(self.source))
        if isinstance(self.source, bytes):
            self.proto = onnx.load_from_string(self.source)
        else:
            self.proto = onnx.load(self.source, format="protobuf", load_external_data=False)
        external = next((each for each in _tensors(self.proto) if each.data_location == each.EXTERNAL), None)
        self.has_external_data = external is not None
        if external is not None and self.folder is None:
            raise InputError(
                f"the {role} model keeps {external.name!r} in external data that was not loaded; "
                "give the model's path, or load it with its data"
            )
        # Each call of a function draws numbers of its own, so it needs a node of its own.
        if any(_is_random(node) for function in self.proto.functions for node in _walk(function.node)):
            self.proto = onnx.inliner.inline_local_functions(self.proto)
        self.random_nodes = [node for node in all_nodes(self.proto) if _is_random(node)]

    def is_same_as(self, other: ModelFile) -> bool:
        return (not self.has_external_data or self.folder == other.folder) and self.proto == other.proto

    def runnable(self) -> Runnable:
        source = self.proto.SerializeToString() if self.random_nodes else self.source
        return Runnable(source, self.folder, bool(self.random_nodes))


def _seed(node: onnx.NodeProto, number: int) -> None:
    if all(attribute.name != "seed" for attribute in node.attribute):
        node.attribute.append(onnx.helper.make_attribute("seed", _SEED_TYPES[node.op_type](number * _SEED_STRIDE)))


def seed_alike(first: ModelFile, second: ModelFile) -> None:
    """Gives each random node a seed of its own, and the same to its counterpart: by output name, or else by order."""
    unpaired = dict(enumerate(first.random_nodes, start=1))
    for number, node in unpaired.items():
        _seed(node, number)

    def pair(node: onnx.NodeProto, by_name: bool) -> bool:
        for number, other in unpaired.items():
            # RandomNormalLike of a fixed shape draws what RandomNormal does.
            same_draws = other.op_type.removesuffix("Like") == node.op_type.removesuffix("Like")
            if same_draws and (not by_name or other.output[:1] == node.output[:1]):
                _seed(node, number)
                del unpaired[number]
                return True
        return False

    renamed = [node for node in second.random_nodes if not pair(node, by_name=True)]
    for number, node in enumerate(renamed, start=len(first.random_nodes) + 1):
        if not pair(node, by_name=False):
            _seed(node, number)
