"""Random graphs whose inputs are made constants, so that the evaluator meets every node."""

import warnings

import onnx
import oracle
import pytest
import slicewise
from changed_results import count_nodes, difference, reads_unwritten_memory, results
from random_graphs import example_sizes, random_graph


def constant_graph(seed):
    model = random_graph(seed)
    for name, value in oracle.feeds(model, example_sizes(model), seed).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
    del model.graph.input[:]
    return model


def find_wrong_fold(seed):
    model = constant_graph(seed)
    [before] = results(model, [{}])
    if isinstance(before, oracle.Failed) or reads_unwritten_memory(model, {}, 0):
        return None
    exact = seed % 2 == 1
    with warnings.catch_warnings(action="ignore"):
        folded = slicewise.simplify(model, exact=exact)
        again = slicewise.simplify(folded, exact=exact)
    if again.SerializeToString() != folded.SerializeToString():
        return "simplifying again changes it"
    if count_nodes(folded.graph) > count_nodes(model.graph):
        return "it gained nodes"
    [after] = results(folded, [{}])
    if found := difference(before, after):
        return found
    return next((f"{name} has other bits" for name in before if exact and differs(before[name], after[name])), None)


def differs(a, b):
    return any(map(differs, a, b)) if isinstance(a, list) else repr(a.tolist()) != repr(b.tolist())


@pytest.mark.parametrize("seed", range(12))
def test_folding_keeps_the_outputs(seed):
    assert find_wrong_fold(seed) is None
