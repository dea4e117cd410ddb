"""Steps that hold subgraphs."""

import itertools

from onnx import helper

from .builder import BOOL, FLOAT, INT64


def declare(names, element_type=FLOAT, shape=None):
    return [helper.make_tensor_value_info(name, element_type, shape) for name in names]


def if_(g):
    condition = g.condition() if g.chance(0.7) else g.add("Greater", g.add("ReduceSum", g.pick(), keepdims=0), 3.0)
    branches = {}
    for name in ("then_branch", "else_branch"):
        with g.subgraph() as nodes:
            result = g.grow_body()
            branches[name] = g.body(nodes, name, [], declare([result]))
    return g.add("If", condition, **branches)


def loop(g):
    x = g.pick()
    trips = g.scalar(g.add("Mod", g.size(1), [4]) if g.chance() else g.randint(0, 3))
    iteration, proceed, state = itertools.islice(g.names, 3)
    with g.subgraph(state) as nodes:
        g.examples[state] = g.example(x)
        g.pool.append(state)
        form = g.randrange(3)
        result = g.add("Concat", state, x, axis=g.axis(g.rank(x))) if form == 0 else g.grow_body()
        carried, scanned = (g.add("Neg", state), [result]) if form == 1 else (result, [])
        inputs = declare([iteration], INT64, []) + declare([proceed], BOOL, []) + declare([state])
        outputs = declare([g.add("Identity", proceed)], BOOL, []) + declare([carried])
        outputs += declare(scanned, shape=g.maybe([None] * g.rank(result)) if scanned else None)
        body = g.body(nodes, "body", inputs, outputs)
    return g.add("Loop", trips, True, x, body=body, outputs=1 + len(scanned))


STEPS = {if_: 2.5, loop: 2}
