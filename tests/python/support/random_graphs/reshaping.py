"""Steps that repeat elements or rearrange axes."""


def expand(g):
    x = g.pick(0, 4)
    target = [
        g.size_or(3, 0.7) if size == 1 else g.choice([1, 1, size]) if g.chance() else g.dim(x, axis)
        for axis, size in enumerate(g.shape(x))
    ]
    target = g.vector([g.size_or(2, 0.5)] + target if g.chance() or not target else target)
    if g.chance(0.3):  # as PyTorch writes expand(-1, ...)
        target = g.add("Where", g.add("Equal", target, -1), 1, target)
    return g.add("Expand", x, target)


def tile(g):
    x = g.pick()
    return g.add("Tile", x, g.vector([g.size_or(g.choice([1, 1, 2, 3]), 0.15) for _ in g.shape(x)]))


def reshape(g):
    x = g.pick()
    shape = g.shape(x)
    target = [g.dim(x, axis) if g.chance(0.9) else size for axis, size in enumerate(shape)]
    axis, form = g.randrange(len(shape)), g.randrange(6)
    if form == 0 and axis:
        target[axis - 1 : axis + 1] = [g.add("Mul", *(g.vector([entry]) for entry in target[axis - 1 : axis + 1]))]
    elif form == 1:
        factor = g.choice([factor for factor in (1, 2, 3, 4) if shape[axis] % factor == 0][-2:])
        target[axis : axis + 1] = g.sample([factor, g.add("Div", g.vector([target[axis]]), [factor])], 2)
    elif form == 2:
        g.shuffle(target)
    elif form == 3:
        target.insert(axis, 1)
    elif form == 4:
        target = [*target[:axis], -1]
    if form != 4 and g.chance():
        target[g.randrange(len(target))] = -1
    if g.chance(0.3):
        target[g.randrange(min(len(target), len(shape)))] = 0
    return g.add("Reshape", x, g.vector(target), allowzero=g.flag(since=14))


def reshape_like(g):
    x = g.pick()
    like = g.choice([y for y in g.pool if g.example(y).size == g.example(x).size])
    return g.add("Reshape", x, g.add("Shape", like), allowzero=g.flag(since=14))


def rearrange_axes(g):
    x = g.pick(0)
    for _ in range(g.randint(1, 3)):
        rank, form = g.rank(x), g.randrange(5)
        ones = [axis - rank * g.chance(0.3) for axis, size in enumerate(g.shape(x)) if size == 1]
        if form < 2 and ones:
            x = g.squeeze(x, g.maybe(g.sample(ones, g.randint(1, len(ones))), 0.9))
        elif form in (0, 2) or rank == 0:
            x = g.unsqueeze(x, g.axes(rank + 1, most=1) if g.chance(0.7) else g.sample(range(rank + 2), 2))
        elif form == 3:
            x = g.add("Flatten", x, axis=g.randint(-rank, rank))
        else:
            x = g.add("Transpose", x, perm=g.maybe(g.sample(range(rank), rank), 0.8))
    return x


STEPS = {expand: 4, tile: 2, reshape: 10, reshape_like: 2, rearrange_axes: 9}
