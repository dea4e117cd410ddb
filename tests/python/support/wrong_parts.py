"""Looks for an extracted part whose results are not those of the whole model."""

import collections
import copy
import functools
import random
import warnings

import numpy as np
import onnx
import oracle
import slicewise
from changed_results import count_nodes, difference, passes_checker, reads_unwritten_memory, with_declared_ranks
from random_graphs import points_near_example, random_graph
from random_slices import random_key

TRIALS = 5
# What extract may say of a tensor whose rank or type cannot be known.
FAIR_REFUSALS = ("no tensor of a known rank", "is not known")

# `keys` has each output's tensor and key, which is "" for all of it. With `inputs`, the part starts at those.
Trial = collections.namedtuple("Trial", "keys inputs")


def spell_key(rng, shape, symbols):
    def bound(number):
        if symbols and rng.random() < 0.1:
            return rng.choice(["{}", "{} - 1", "{}//2", "-{}", "2 - {}"]).format(rng.choice(symbols))
        return "" if number is None else str(number)

    def item(each):
        if isinstance(each, slice):
            return f"{bound(each.start)}:{bound(each.stop)}:{each.step or 1}"
        return "..." if each is ... else str(each)

    return ", ".join(map(item, random_key(rng, shape))) or "..."


def random_trial(rng, model, example):
    tensors = [name for name in oracle.produced(model.graph.node) if isinstance(example[name], np.ndarray)]
    outputs = [value.name for value in model.graph.output if value.name in tensors] or tensors
    names = [rng.choice(rng.choice([outputs, tensors])) for _ in range(rng.choice([1, 1, 2, 3]))]
    is_cut = rng.random() < 0.15
    # Some of the model's symbols may be gone from a part with other inputs.
    symbols = [] if is_cut else oracle.input_symbols(model)
    keys = [(name, spell_key(rng, example[name].shape, symbols) if rng.random() < 0.85 else "") for name in names]
    inputs = [rng.choice(tensors), *(value.name for value in model.graph.input)] if is_cut else []
    return Trial(list(dict.fromkeys(keys)), inputs)


def sliced(values, keys, sizes):
    """None where a key is not valid."""
    try:
        return {
            i: np.asarray(eval(f"x[{key or '...'}]", {**sizes, "x": values[name]}), values[name].dtype)
            for i, (name, key) in enumerate(keys)
        }
    except IndexError:
        return None


def run_each(model, feeds, expose=False, optimize=False):
    session = functools.cache(lambda: oracle.load(model, expose=expose, optimize=optimize))

    def run(values):
        return oracle.run(session(), {each.name: values[each.name] for each in model.graph.input})

    return list(oracle.guarded(run, feeds))


def find_wrong_part(model, trial, points, observed, counts):
    outputs = [f"{name}[{key}]" if key else name for name, key in trial.keys]
    try:
        part = slicewise.extract(model, inputs=trial.inputs, outputs=outputs)
    except slicewise.Error as error:
        counts["refused"] += 1
        return None if any(words in str(error) for words in FAIR_REFUSALS) else str(error)
    counts.update(trials=1, before=count_nodes(model.graph), after=count_nodes(part.graph))
    has_ranks = all(each.type.tensor_type.HasField("shape") for each in (*part.graph.input, *part.graph.output))
    if has_ranks and not passes_checker(part) and passes_checker(with_declared_ranks(copy.deepcopy(model))):
        return "onnx.checker refuses it"
    cases = [(i, sliced(values, trial.keys, points[i])) for i, values in observed.items()]
    invalid = [i for i, expected in cases if expected is None]
    for i, run in zip(invalid, run_each(part, [observed[i] for i in invalid]), strict=True):
        if not isinstance(run, oracle.Failed) and all(np.size(each) for each in run.values()):
            return f"at {points[i]}, an index that is out of range gives a result"
    cases = [(i, expected) for i, expected in cases if expected is not None]
    counts["points"] += len(cases)
    for optimize in False, True:
        runs = run_each(part, [observed[i] for i, _ in cases], optimize=optimize)
        for (i, expected), run in zip(cases, runs, strict=True):
            found = difference(expected, run if isinstance(run, oracle.Failed) else dict(enumerate(run.values())))
            if not found or reads_unwritten_memory(model, points[i], i):
                continue
            if not (optimize and optimiser_changes(model, trial, observed[i])):
                return f"at {points[i]}, with the optimiser {'on' if optimize else 'off'}: {found}"
    return None


def optimiser_changes(model, trial, values):
    """Whether onnxruntime's optimiser gets the same tensors of the original wrong."""
    names = list(dict.fromkeys(name for name, _ in trial.keys))
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    del exposed.graph.output[:]
    exposed.graph.output.extend(oracle.untyped(names))
    [run] = run_each(exposed, [values], optimize=True)
    return bool(difference({name: values[name] for name in names}, run))


def examine(seed, model=None):
    model = model or random_graph(seed)
    points = points_near_example(model, seed)
    points = [point for i, point in enumerate(points) if point not in points[:i]]
    feeds = [oracle.feeds(model, point, i) for i, point in enumerate(points)]
    runs = enumerate(run_each(model, feeds, expose=True))
    observed = {i: feeds[i] | run for i, run in runs if not isinstance(run, oracle.Failed)}
    rng, counts = random.Random(seed), collections.Counter()
    for _ in range(TRIALS):
        trial = random_trial(rng, model, observed[0])
        with warnings.catch_warnings(action="ignore"):
            if found := find_wrong_part(model, trial, points, observed, counts):
                return f"{trial}: {found}", counts
    return None, counts
