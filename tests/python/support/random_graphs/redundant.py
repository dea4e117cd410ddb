"""Steps that a simplifier should remove."""

import numpy as np
import oracle
from onnx import helper
from oracle import SENTINELS

from .builder import require


def no_op(g):
    x = g.pick()
    rank = g.rank(x)
    forms = [
        lambda: g.add(g.choice(["Identity", "Dropout"]), x),
        lambda: g.to_float(x),
        lambda: g.add(g.choice(["Mul", "Div", "Pow"]), x, np.ones([1] * g.randint(0, 3))),
        lambda: g.add("Slice", x, [0], g.choice([[SENTINELS["MAX"]], g.dim(x, 0)])),
        lambda: g.add(g.choice(["Reshape", "Expand"]), x, g.add("Shape", x)),
        lambda: g.add("Pad", x, [0] * 2 * rank),
        lambda: g.add("Tile", x, [1] * rank),
        lambda: g.add("Transpose", x, perm=list(range(rank))),
        lambda: g.add("Gather", x, g.add("Range", 0, g.scalar(g.dim(x, 0)), 1)),
    ]
    return g.choice(forms)()


def repeat_subexpression(g):
    candidates = [node for node in g.nodes if node.output[0] in g.pool and not oracle.subgraphs(node)]
    require(candidates)
    node = g.choice(candidates)
    attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    twin = g.add(node.op_type, *node.input, outputs=len(node.output), **attributes)[0]
    return g.add("Add", node.output[0], twin)


STEPS = {no_op: 3, repeat_subexpression: 2}
