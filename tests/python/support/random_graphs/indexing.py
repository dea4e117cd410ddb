"""Steps that gather or scatter by index."""

from .builder import INT64


def gather(g):
    x = g.pick()
    axis = g.axis(g.rank(x))
    forms = [
        lambda: g.choice([0, -1, 1, [0], [-1], [0, 1], [1, 0, 1], [[0, 0], [-1, 0]]]),
        lambda: g.add("Range", g.randint(0, 1), g.scalar(g.dim(x, axis)), g.randint(1, 2)),
        lambda: g.filled([g.size(1) for _ in range(g.randint(1, 2))], 0),
        lambda: g.scalar(g.add("Sub", g.dim(x, axis), [1])),
    ]
    return g.add("Gather", x, g.choice(forms)(), axis=axis)


def gather_or_scatter_by_coordinates(g):
    x = g.pick()
    dims, axis = g.dims(x) if g.chance() else g.shape(x), g.randrange(g.rank(x))
    if g.chance():
        dims[axis] = g.size_or(1, 0.5)
        family, indices, updates, attributes = "Elements", dims, dims, {"axis": axis}
    else:
        count = g.size_or(2, 0.5)
        family, indices, updates, attributes = "ND", [count, axis + 1], [count, *dims[axis + 1 :]], {}
    if g.chance():
        return g.add("Gather" + family, x, g.filled(indices, 0), **attributes)
    return g.add("Scatter" + family, x, g.filled(indices, 0), g.filled(updates), **attributes)


def one_hot(g):
    x = g.pick(0, 3)
    indices = g.add("Cast", g.add("Greater", x, 0.0), to=INT64)
    return g.add("OneHot", indices, g.scalar(g.size_or(3, 0.5)), [0.0, 1.0], axis=g.axis(g.rank(x) + 1))


STEPS = {gather: 4, gather_or_scatter_by_coordinates: 3, one_hot: 1}
