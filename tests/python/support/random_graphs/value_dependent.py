"""Steps that select elements by their values."""


def top_k(g):
    x = g.pick()
    k = g.vector([g.size_or(g.randint(0, 3), 0.5)])
    return g.add("TopK", x, k, axis=g.axis(g.rank(x)), largest=g.flag(), outputs=2)[0]


def select_by_value(g):
    x = g.pick()
    axis, form = g.maybe(g.axis(g.rank(x)), 0.7), g.randrange(4)
    if form == 0:
        return g.to_float(g.add("NonZero", x))
    if form == 1:
        return g.add("GatherND", x, g.add("Transpose", g.add("NonZero", g.add("Greater", x, 0.0))))
    if form == 2:
        mask = g.add("Greater", g.partner([g.shape(x)[axis or 0]]), 0.0) if g.chance(0.7) else [True, False, True]
        return g.add("Compress", x, mask, axis=axis)
    # NaN has no place in Unique's ordering.
    finite = g.to_float(g.add("Greater", x, 0.0))
    return g.add("Unique", finite, axis=axis, sorted=g.flag(), outputs=g.randint(1, 4))[0]


STEPS = {top_k: 1.5, select_by_value: 3}
