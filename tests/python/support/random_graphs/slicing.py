"""Steps that cut, join and pad tensors."""

from oracle import SENTINELS


def slice_(g):
    x = g.pick()
    axes = g.axes(g.rank(x))
    steps = [g.choice([1, 1, 1, 1, 2, 3, -1, -1, -2, -3, 7]) for _ in axes]
    if g.chance(0.03):
        steps[0] = g.choice(list(SENTINELS.values()))

    def bound(axis, low):
        form = g.randrange(10)
        if form < 3:
            return g.choice(
                [0, 0, SENTINELS["MIN"], -SENTINELS["MAX"]] if low else [SENTINELS["MAX"], SENTINELS["MAX32"]]
            )
        if form < 6:
            return g.choice([0, 1, 2, -3, -5, -9] if low else [-1, -1, -2, 3, 5, 9])
        if form == 6:
            return g.add("Sub", g.dim(x, axis), [g.randint(2, 5) if low else g.randint(0, 2)])
        return g.size() if form < 9 else g.choice([*SENTINELS.values(), *range(-4, 5)])

    starts = [bound(axis, stride > 0) for axis, stride in zip(axes, steps, strict=True)]
    ends = [bound(axis, stride < 0) for axis, stride in zip(axes, steps, strict=True)]
    omit_axes = axes == list(range(len(axes))) and g.chance()
    omit_steps = set(steps) == {1} and g.chance()
    strides = None if omit_steps else g.vector([g.size_or(stride, 0.03) for stride in steps])
    return g.add("Slice", x, g.vector(starts), g.vector(ends), None if omit_axes else axes, strides)


def split(g):
    x = g.pick()
    axis, count = g.axis(g.rank(x)), g.randint(1, 3)
    if g.chance(0.4):
        return g.add("Split", x, axis=axis, outputs=count, num_outputs=count if g.opset >= 18 else None)
    if g.opset >= 13 and g.chance(0.8):
        head = g.size_or(g.randint(0, 2), 0.5)
        lengths = g.vector([head, g.add("Sub", g.dim(x, axis), g.vector([head]))])
    else:
        head = g.randint(0, g.shape(x)[axis])
        lengths = [head, g.shape(x)[axis] - head]
    return g.add_with_list("Split", x, 13, 2, "split", lengths, axis=axis)


def concat(g):
    x = g.pick()
    axis, shape = g.axis(g.rank(x)), g.shape(x)
    shape[axis] = g.choice(list(g.sizes.values()))
    same_rank = [y for y in g.pool if g.rank(y) == len(shape)]
    others = [g.choice(same_rank) if g.chance(0.6) else g.partner(shape) for _ in range(g.randint(0, 2))]
    return g.add("Concat", *g.sample([x, *others], len(others) + 1), axis=axis)


def pad(g):
    x = g.pick()
    axes = g.maybe(g.axes(g.rank(x))) if g.opset >= 18 else None
    mode = g.choice([None, None, "constant", "edge", "reflect"] + ["wrap"] * (g.opset >= 19))
    # Copying from an edge that a negative pad removes has no defined result.
    amounts = g.integers(2 * (len(axes) if axes else g.rank(x)), 0, 1)
    if mode in (None, "constant"):
        amounts = [g.size_or(amount * g.choice([1, 2, -1]), 0.1) for amount in amounts]
    return g.add("Pad", x, g.vector(amounts), g.maybe(1.0), axes, mode=mode)


STEPS = {slice_: 16, split: 4, concat: 5, pad: 4}
