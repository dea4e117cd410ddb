"""Looks for a wrong dim or a false requirement in a random graph."""

import collections

import oracle
import slicewise
from random_graphs import points_near_example, random_graph

Outcome = collections.namedtuple("Outcome", "mistake counts operators")


def operators_in(graph):
    inner = [operators_in(body) for node in graph.node for body in oracle.subgraphs(node)]
    return {node.op_type for node in graph.node}.union(*inner)


def find_false_requirement(model, points):
    """Each requirement holds for the example, and evaluates at any size."""
    for requirement in slicewise.analyze(model).requirements:
        holds = [eval(requirement, {}, dict(sizes)) for sizes in points]
        if not holds[0]:
            return f"{requirement} rejects the example"
    return None


def examine(seed, model=None):
    """Every random graph runs at its example sizes, so a ModelError from here is a failure."""
    model = model or random_graph(seed)
    points = points_near_example(model, seed)
    verdict = oracle.judge(model, slicewise.infer(model), points)
    symbols = oracle.input_symbols(model)
    exact = sum(oracle.is_exact(claim.type, symbols) for claim in verdict.claims)
    counts = {"points": verdict.points_run, "tensors": len(verdict.claims), "exact": exact}
    mistake = verdict.mistake if verdict.points_run else f"ran at no size: {verdict.refusal}"
    mistake = mistake or find_false_requirement(model, points)
    return Outcome(mistake, counts, operators_in(model.graph))
