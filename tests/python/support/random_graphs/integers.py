"""Steps that compute with integers that come from data."""

import numpy as np
import oracle
from onnx import TensorProto, helper

from .builder import BOOL, FLOAT, INT32, INT64

INTEGER_TYPES = [getattr(TensorProto, f"{sign}INT{bits}") for sign in ("", "U") for bits in (8, 16, 32, 32, 64, 64)]


def integers_from_data(g):
    """Arithmetic that wraps, and then a test that would be settled if it did not."""

    def cast(x, element_type):
        return g.add("Cast", x, to=element_type)

    def constant():
        return oracle.any_values(dtype, [1], np.random.default_rng(g.randrange(2**32))) if g.chance() else dtype.type(2)

    element_type = g.choice([INT32, INT64, INT64, g.choice(INTEGER_TYPES)])
    dtype = helper.tensor_dtype_to_np_dtype(element_type)
    x = start = g.declare_input(element_type, [1])
    for _ in range(g.randint(1, 3)):
        forms = [
            lambda x: cast(cast(x, g.choice([*INTEGER_TYPES, FLOAT, BOOL])), element_type),
            lambda x: g.add(
                g.choice(["Add", "Sub", "Mul", "Min", "Max"]), x, g.choice([start, constant(), constant()])
            ),
            lambda x: g.add("Div", g.add("Mul", x, dtype.type(2)), dtype.type(2)),
            lambda x: g.add("Add", x, cast(g.size(0), element_type)),
            lambda x: g.add(g.choice(["Neg", "Abs", "Sign"]), x),
            lambda x: g.add("Mod", x, dtype.type(3), fmod=g.maybe(1)),
        ]
        x = g.choice(forms)(x)
    if g.chance(0.3):
        return g.add("Slice", g.pick(), [0], cast(x, INT64))
    other = g.choice([start, start, dtype.type(0), constant()])
    return g.to_float(g.add(g.choice(["Equal", "Less", "Greater"]), x, other))


STEPS = {integers_from_data: 5}
