"""Steps that make a tensor from sizes."""


def range_(g):
    delta = g.choice([1, 1, 1, 2, 3, -1, -2])
    ends = [g.size_or(g.randint(-1, 2), 0.2), g.size()]
    operands = [g.scalar(entry) for entry in (*(ends if delta > 0 else ends[::-1]), g.size_or(delta, 0.05))]
    if g.chance(0.25):
        return g.add("Range", *map(g.to_float, operands[:2]), delta * g.choice([1.0, 0.5]))
    return g.to_float(g.add("Range", *operands))


def constant_of_shape(g):
    if g.chance():
        return g.filled([g.size_or(g.randint(1, 3), 0.7) for _ in range(g.randint(1, 3))])
    shape = g.add("Shape", g.pick())
    if g.chance():
        shape = g.add(g.choice(["Add", "Sub", "Mul", "Div"]), shape, g.randint(1, 2))
    if g.chance():
        shape = g.add("Slice", shape, *g.choice([([1], [9]), ([0], [-1]), ([-1], [-9], [0], [-1])]))
    return g.add("ConstantOfShape", g.add("ReduceProd", shape) if g.chance(0.2) else shape)


STEPS = {range_: 3, constant_of_shape: 3}
