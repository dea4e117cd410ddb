"""Looks for an item to which a model with a freed batch gives another result than the original does."""

import collections
import contextlib
import functools
import random
import re

import numpy as np
import onnx
import oracle
import slicewise
from changed_results import difference, passes_checker, reads_unwritten_memory, same
from onnx import helper, numpy_helper
from random_graphs import example_sizes, random_graph

BATCHES = (1, 2, 3)

# `axes` has each input's batch axis, or None; `count` is the original batch; `points` are sizes of the other symbols.
Case = collections.namedtuple("Case", "model axes count loop points")


# Judging


def make_items(case, sizes):
    """Inputs for one item each. Those without a batch axis are alike in all."""
    items = [{} for _ in range(max(BATCHES))]
    for value in case.model.graph.input:
        axis = case.axes[value.name]
        for seed, item in enumerate(items):
            array = oracle.feed(value, sizes, 0 if axis is None else seed)
            item[value.name] = array if axis is None else array.take([0], axis)
    return items


def join(items, axes):
    return {
        name: items[0][name] if axis is None else np.concatenate([item[name] for item in items], axis)
        for name, axis in axes.items()
    }


def run_original(session, case, items):
    """For each item, its place in a full batch and the results. The others there must make no difference."""
    for i in range(len(items)):
        place = i % case.count
        full = [items[(i - place - other * (other != place)) % len(items)] for other in range(case.count)]
        full[place] = items[i]
        yield place, oracle.run(session, join(full, case.axes))


def holds_items(result, originals, count):
    """Whether some one axis of the result lists what the original gave for each item."""
    if isinstance(result, list):
        pairs = zip(result, originals, strict=False)
        return len(result) == len(originals) and all(holds_items(own, [original], count) for own, original in pairs)
    first = originals[0][1]
    if any(original.shape != first.shape for _, original in originals):
        return False
    axes = [axis for axis, size in enumerate(first.shape) if size == count]
    layouts = [np.concatenate([each.take([place], axis) for place, each in originals], axis) for axis in axes]
    if count == 1:
        layouts.append(np.stack([original for _, original in originals]))
    if any(same(layout, result) for layout in layouts):
        return True
    # What is the same for all items, and has no shape to repeat it by, is given once.
    return count == 1 and all(same(original, result) for _, original in originals)


def find_wrong_item(case, freed):
    """Gives a mistake or None, and the number of points at which the original ran."""
    plain = oracle.load(case.model, expose=False)
    sessions = {}
    ran = 0
    for sizes in case.points:
        items = make_items(case, sizes)
        try:
            originals = list(run_original(plain, case, items))
        except Exception:  # onnxruntime's errors share no narrower base
            continue
        ran += 1
        for optimize in (False, True):
            try:
                if optimize not in sessions:
                    sessions[optimize] = oracle.load(freed, expose=False, optimize=optimize)
                mistake = compare_batches(sessions[optimize], case, items, originals)
            except Exception as error:
                mistake = f"it fails: {error}"
            if not mistake or (optimize and optimiser_changes_original(case, items, originals)):
                continue
            if not any(reads_unwritten_memory(case.model, sizes, seed) for seed in range(len(items))):
                return f"at {sizes}, with the optimiser {'on' if optimize else 'off'}, {mistake}", ran
    return None, ran


def compare_batches(session, case, items, originals):
    for batch in BATCHES:
        results = oracle.run(session, join(items[:batch], case.axes))
        if list(results) != list(originals[0][1]):
            return "the outputs changed their names or order"
        for name, result in results.items():
            if not holds_items(result, [(place, each[name]) for place, each in originals[:batch]], case.count):
                return f"{name} differs at batch {batch}"
    return None


def optimiser_changes_original(case, items, originals):
    try:
        optimized = list(run_original(oracle.load(case.model, expose=False, optimize=True), case, items))
    except Exception:
        return True
    return any(difference(before, after) for (_, before), (_, after) in zip(originals, optimized, strict=True))


def check_items(model, axes=None, count=1, points=({},), **options):
    """Asserts that the batch is freed, and that each item keeps its result. Gives the new model."""
    freed = slicewise.make_dynamic(model, batch_axes=axes or {}, **options)
    default = {value.name: 0 if value.type.tensor_type.shape.dim else None for value in model.graph.input}
    case = Case(model, {name: (axes or {}).get(name, axis) for name, axis in default.items()}, count, False, points)
    onnx.checker.check_model(freed)
    oracle.start_onnxruntime()
    mistake, ran = find_wrong_item(case, freed)
    assert not mistake, mistake
    assert ran == len(points)
    return freed


# Giving a random graph a batch


def fix_sizes(model, sizes):
    for value in model.graph.input:
        for dim in value.type.tensor_type.shape.dim:
            if dim.dim_param in sizes:
                dim.dim_value = sizes[dim.dim_param]


def add_batch_axis(model, value, axis):
    """The input gets one more axis, of size 1, which a first node takes away."""
    inner = value.name
    value.name = f"{inner}_item"
    value.type.tensor_type.shape.dim.insert(axis, onnx.TensorShapeProto.Dimension(dim_value=1))
    if model.opset_import[0].version < 13:
        model.graph.node.insert(0, helper.make_node("Squeeze", [value.name], [inner], axes=[axis]))
        return
    model.graph.initializer.append(numpy_helper.from_array(np.array([axis]), f"{inner}_axis"))
    model.graph.node.insert(0, helper.make_node("Squeeze", [value.name, f"{inner}_axis"], [inner]))


def cut_short(model, axes, generator):
    """The only output becomes some tensor that the items reach. Few whole graphs keep several items apart."""
    reached, ends = {name for name, axis in axes.items() if axis is not None}, []
    for index, node in enumerate(model.graph.node):
        if node.op_type not in ("Shape", "Size") and reached.intersection(oracle.consumed([node])):
            reached.update(oracle.produced([node]))
            ends.append(index)
    if ends:
        del model.graph.node[generator.choice(ends) + 1 :]
        del model.graph.output[:]
        model.graph.output.extend(oracle.untyped(oracle.produced(model.graph.node[-1:])))


def draw_case(graph, generator):
    model = onnx.ModelProto()
    model.CopyFrom(graph)
    sizes = example_sizes(model)
    for symbol in sizes:
        sizes[symbol] = 1 if generator.random() < 0.2 else sizes[symbol]
    symbols = {value.name: [dim.dim_param for dim in value.type.tensor_type.shape.dim] for value in model.graph.input}
    fixed = {symbol for symbol in sizes if generator.random() < 0.5} if generator.random() < 0.3 else set(sizes)
    count, axes = 1, {}
    if sizes and generator.random() < 0.6:
        # One of the graph's own dims is the batch.
        batch = generator.choice(list(sizes))
        count = sizes[batch] = generator.choice([1, 1, 2, 3])
        fixed.add(batch)
        axes = {name: dims.index(batch) if batch in dims else None for name, dims in symbols.items()}
    else:
        for value in generator.sample(list(model.graph.input), len(symbols)):
            is_shared = axes and generator.random() < 0.25
            axis = None if is_shared else generator.choice([0, generator.randint(0, len(symbols[value.name]))])
            if not is_shared:
                add_batch_axis(model, value, axis)
            axes[value.name] = axis
    if generator.random() < (0.9 if count > 1 else 0.2):
        cut_short(model, axes, generator)
    fix_sizes(model, {symbol: sizes[symbol] for symbol in fixed})
    free = {symbol: size for symbol, size in sizes.items() if symbol not in fixed}
    others = [dict.fromkeys(free, generator.choice([0, 1, 2, 6])), {each: generator.randint(1, 7) for each in free}]
    return Case(model, axes, count, generator.random() < 0.4, [free, *others] if free else [free])


def random_case(seed, graph=None):
    """A random graph with a fixed batch, at sizes where it runs. None if no such sizes are found."""
    graph = graph or random_graph(seed)
    generator = random.Random(seed)
    for _ in range(5 if graph.graph.input else 0):
        case = draw_case(graph, generator)
        try:
            session = oracle.load(case.model, expose=False)
            results = oracle.run(session, join(make_items(case, case.points[0])[: case.count], case.axes))
        except Exception:
            continue
        # As exporters write outputs, and as onnx.checker wants them.
        for output in case.model.graph.output:
            result = results[output.name]
            dtype = helper.np_dtype_to_tensor_dtype(result.dtype)
            output.type.CopyFrom(helper.make_tensor_type_proto(dtype, [None] * result.ndim))
        return case
    return None


def runnable_case(seed, graph):
    case = random_case(seed, graph)
    for sizes in case.points if case else []:
        with contextlib.suppress(Exception):
            list(run_original(oracle.load(case.model, expose=False), case, make_items(case, sizes)))
    return case


def examine(seed, graph=None):
    """Gives a mistake or None, and counts by outcome."""
    graph = graph or random_graph(seed)
    # The original may crash onnxruntime.
    [case] = oracle.guarded(functools.partial(runnable_case, graph=graph), [seed])
    if case is None or isinstance(case, oracle.Failed):
        return None, {"unusable": 1}
    kind = "several items" if case.count > 1 else "one item, looping" if case.loop else "one item"
    try:
        freed = slicewise.make_dynamic(case.model, batch_axes=case.axes, loop=case.loop)
    except slicewise.ModelError as error:
        # A node goes by its name or its result, and both are quoted.
        mistake = None if re.search(r"""['"].+['"]""", str(error)) else f"the refusal names nothing: {error}"
        return mistake, {f"{kind}: refused": 1}
    counts = {f"{kind}: freed": 1}
    if passes_checker(case.model) and not passes_checker(freed):
        return "onnx.checker refuses the result", counts
    return find_wrong_item(case, freed)[0], counts
