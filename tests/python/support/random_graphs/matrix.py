"""Steps that multiply matrices."""


def matmul(g):
    x = g.pick()
    *batch, inner = g.shape(x)
    forms = [
        lambda: g.weights(inner, 3),
        lambda: g.partner([inner]),
        lambda: g.filled([g.dim(x, -1), g.size(1)]),
        lambda: g.partner([g.choice([1, size]) for size in batch[:-1]] + [inner, g.sizes["b"]]),
    ]
    return g.add("MatMul", x, g.choice(forms)())


def gemm(g):
    x = g.pick(2, 2)
    transpose_a, transpose_b, columns = g.flag(), g.flag(), g.sizes["c"]
    shape = [g.shape(x)[0 if transpose_a else 1], columns]
    bias = g.partner(g.choice([[], [1], [columns], [1, columns]])) if g.chance() else None
    return g.add(
        "Gemm", x, g.partner(shape[::-1] if transpose_b else shape), bias, transA=transpose_a, transB=transpose_b
    )


def einsum(g):
    x = g.pick(2)
    equation = g.choice(["...ij->...ji", "...ij->...i", "...ij,...kj->...ik", "...i,...i->...", "...ij,...ij->...j"])
    others = [g.partner(g.shape(x))] if "," in equation else []
    return g.add("Einsum", x, *others, equation=equation)


STEPS = {matmul: 3, gemm: 1, einsum: 1.5}
