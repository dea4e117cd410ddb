"""Compares simplifiers on given models: nodes left, models broken, time, and the result in onnxruntime."""

from __future__ import annotations

import argparse
import functools
import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import slicewise as sw
from models import SIMPLIFIERS, Tool
from timing import race


def count_nodes(graph: onnx.GraphProto) -> int:
    return sum((node.op_type != "Constant") + sum(count_nodes(a.g) for a in node.attribute) for node in graph.node)


def load(model: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def with_output_ranks(path: Path) -> bytes:
    """onnxsim refuses a model whose outputs state no rank."""
    model, facts = onnx.load(path), sw.analyze(path)
    for output in model.graph.output:
        tensor, shape = output.type.tensor_type, facts[output.name].shape
        if output.type.HasField("tensor_type") and not tensor.HasField("shape") and shape is not None:
            tensor.shape.CopyFrom(onnx.TensorShapeProto(dim=[{}] * len(shape)))
    return model.SerializeToString()


def make_input(dtype: str, shape: list[int], noise: np.random.Generator) -> np.ndarray:
    """Integers are 0 or 1, so that they are valid as indices and as masks."""
    values = noise.standard_normal(shape) if dtype.startswith("float") else noise.integers(0, 2, shape)
    return np.asarray(values, dtype)


def runnable_feeds(model: bytes, session: Any) -> list[dict[str, Any]]:
    """Inputs at up to three sizes that the original accepts."""
    facts, noise, feeds = sw.analyze(model), np.random.default_rng(0), []
    inputs = [facts[each.name] for each in session.get_inputs()]
    dims = [sw.Dim(dim) for each in inputs for dim in each.shape or ()]
    names = list(dict.fromkeys(name for dim in dims for name in dim.symbols))
    for first, step in ((2, 11), (1, 0), (3, 30)):
        for sizes in facts.nearest_sizes({name: first + step * i for i, name in enumerate(names)})[:1]:
            feed = {
                i.name: make_input(i.dtype, [sw.Dim(d).evaluate(sizes) for d in i.shape or ()], noise) for i in inputs
            }
            try:
                session.run(None, feed)
            except Exception:  # onnxruntime's errors share no narrower base class
                continue
            feeds.append(feed)
    return feeds


def measure(original: bytes, tools: dict[str, Tool]) -> dict[str, dict[str, float]]:
    """For each tool, its figures as a share of the original's; only its time if it breaks the model."""
    session = load(original)
    feeds = runnable_feeds(original, session)
    results: dict[str, dict[str, float]] = {}
    models, sessions = {"": original}, {"": session}
    for name, tool in tools.items() if feeds else ():
        start = time.perf_counter()
        try:
            model = tool(onnx.load_from_string(original)).SerializeToString()
            results[name] = {"seconds": time.perf_counter() - start}
            loaded = load(model)
            if all(sw.verify(original, model, inputs=feed) for feed in feeds):
                models[name], sessions[name] = model, loaded
        except Exception:  # a peer may raise anything
            results.setdefault(name, {"seconds": time.perf_counter() - start})
    figures = {
        "nodes": {name: float(count_nodes(onnx.load_from_string(model).graph)) for name, model in models.items()},
        "load": race({name: functools.partial(load, model) for name, model in models.items()}, rounds=2),
        "latency": race(
            {name: functools.partial(each.run, None, feeds[0]) for name, each in sessions.items() if feeds}
        ),
    }
    for name in models.keys() - {""}:
        results[name] |= {figure: values[name] / values[""] for figure, values in figures.items()}
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    tools: dict[str, Tool] = {"slicewise": sw.simplify, **SIMPLIFIERS}
    rows = [row for path in parser.parse_args().models if (row := measure(with_output_ranks(path), tools))]
    print(
        f"{len(rows)} models ran\n{'':12}{'nodes left':>12}{'broken':>8}{'time':>10}{'load':>8}{'latency':>9}{'worst':>8}"
    )
    for name in tools:
        own = [row[name] for row in rows]
        load_time, latency = (
            statistics.geometric_mean(each.get(key, 1) for each in own) for key in ("load", "latency")
        )
        print(
            f"{name:12}{statistics.mean(each.get('nodes', 1) for each in own):12.1%}{sum('nodes' not in each for each in own):8}"
            f"{sum(each['seconds'] for each in own):9.2f}s{load_time:7.2f}x{latency:8.2f}x{max(each.get('latency', 1) for each in own):7.2f}x"
        )


if __name__ == "__main__":
    main()
