"""Looks for a result, or a refusal, that simplifying a model changed."""

import ctypes
import functools
import warnings

import numpy as np
import onnx
import oracle
import slicewise
from files import rewrite_names
from near_misses import near_miss
from random_graphs import example_sizes, points_near_example, random_graph

M_PERTURB = -6
TOLERANCE = 2e-5
LOWERINGS = ["all", "positive-steps", "unit-steps", "single-axis", "in-range-bounds", "split-as-slices"]


def count_nodes(graph):
    return sum((node.op_type != "Constant") + sum(map(count_nodes, oracle.subgraphs(node))) for node in graph.node)


def passes_checker(model):
    try:
        onnx.checker.check_model(model)
    except onnx.checker.ValidationError:
        return False
    return True


def results(model, points, optimize=False):
    session = functools.cache(lambda: oracle.load(model, expose=False, optimize=optimize))
    runs = oracle.guarded(lambda i: oracle.run(session(), oracle.feeds(model, points[i], i)), range(len(points)))
    return list(runs)


def same(a, b):
    if isinstance(a, list):
        return len(a) == len(b) and all(map(same, a, b))
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        return False
    if a.dtype.kind != "f":
        return np.array_equal(a, b)
    # A sum that nearly cancels is only as accurate as its terms.
    sizes = np.abs(a[np.isfinite(a) & (a != 0)], dtype=np.float64)
    typical = np.median(sizes) if sizes.size else 0
    return np.allclose(b, a, rtol=TOLERANCE, atol=1e-6 + TOLERANCE * typical, equal_nan=True)


def reads_unwritten_memory(model, sizes, seed):
    """onnxruntime's Concat lets an empty operand have other dims, and leaves its share of the result unwritten."""

    def run_on_memory_of(byte):
        ctypes.CDLL(None).mallopt(M_PERTURB, byte)
        return oracle.run(oracle.load(model, arena=False), oracle.feeds(model, sizes, seed))

    a, b = oracle.isolated(run_on_memory_of, [0xBE, 0x3D])
    if isinstance(a, oracle.Failed) or isinstance(b, oracle.Failed):
        return type(a) is not type(b)
    return not all(same(a[name], b[name]) for name in a)


def difference(before, after):
    if isinstance(after, oracle.Failed):
        return f"fails: {after}"
    if list(before) != list(after):
        return "the outputs changed their names or order"
    return next((f"{name} differs" for name in before if not same(before[name], after[name])), None)


def find_changed_result(model, changed, points, expected, optimize):
    for seed, (sizes, before, after) in enumerate(
        zip(points, expected, results(changed, points, optimize), strict=True)
    ):
        if before is None or isinstance(before, oracle.Failed):
            continue
        if (found := difference(before, after)) and not reads_unwritten_memory(model, sizes, seed):
            return f"at {sizes}, with the optimiser {'on' if optimize else 'off'}: {found}"
    return None


def find_lost_refusal(model, simplified, points, expected):
    """A size that the original refuses is still refused, if a requirement says so."""
    refused = [i for i, before in enumerate(expected) if isinstance(before, oracle.Failed)]
    # A node on which no output depends goes, and its requirements with it.
    requirements = slicewise.analyze(slicewise.simplify(model, skip=rewrite_names())).requirements if refused else []
    required = [points[i] for i in refused if not all(each.holds(points[i]) for each in requirements)]
    for sizes, after in zip(required, results(simplified, required), strict=True):
        if not isinstance(after, oracle.Failed):
            return f"only the original refuses {sizes}"
    return None


def find_difference(model, simplified, points):
    """Where onnxruntime's optimiser changes the original's own results, only the plain run counts."""
    plain = results(model, points)
    optimized = [
        None if isinstance(before, oracle.Failed) or difference(before, after) else before
        for before, after in zip(plain, results(model, points, optimize=True), strict=True)
    ]
    for name, changed in ("simplified", simplified), ("annotated", slicewise.infer(model)):
        if passes_checker(model) and not passes_checker(changed):
            return f"onnx.checker refuses the {name} model"
        for optimize, expected in (False, plain), (True, optimized):
            if found := find_changed_result(model, changed, points, expected, optimize):
                return f"the {name} model, {found}"
    return find_lost_refusal(model, simplified, points, plain)


def with_declared_ranks(model):
    """As exporters write outputs, and as onnx.checker wants them."""
    [example] = results(model, [example_sizes(model)])
    for output in model.graph.output:
        output.type.tensor_type.shape.CopyFrom(onnx.TensorShapeProto(dim=[{}] * np.ndim(example[output.name])))
    return model


def gains_nodes_without_moving_slices(model):
    """A slice that moves upstream saves work, but may be needed in several places."""
    with warnings.catch_warnings(action="ignore"):
        return count_nodes(slicewise.simplify(model, skip="slice-upstream").graph) > count_nodes(model.graph)


def examine(seed, model=None):
    model = model or random_graph(seed)
    model = with_declared_ranks(model) if seed % 2 else model
    lower = LOWERINGS[seed // 3 % len(LOWERINGS)] if seed % 3 == 0 else []
    with warnings.catch_warnings(action="ignore"):
        simplified = slicewise.simplify(model, lower=lower)
        again = slicewise.simplify(simplified, lower=lower)
    counts = {"before": count_nodes(model.graph), "after": count_nodes(simplified.graph)}
    if again.SerializeToString() != simplified.SerializeToString():
        return "simplifying again changes it", counts
    if counts["after"] > counts["before"] and not lower and gains_nodes_without_moving_slices(model):
        return "it gained nodes", counts
    return find_difference(model, simplified, points_near_example(model, seed)), counts


def examine_near_miss(seed):
    model = near_miss(seed)
    simplified = slicewise.simplify(model)
    counts = {"before": count_nodes(model.graph), "after": count_nodes(simplified.graph)}
    if slicewise.simplify(simplified).SerializeToString() != simplified.SerializeToString():
        return "simplifying again changes it", counts
    points = list({tuple(point.items()): point for point in points_near_example(model, seed)}.values())
    return find_difference(model, simplified, points[:6] if len(points) > 1 else points * 2), counts
