"""Steps that work on each element."""


def broadcast(g):
    x = g.pick(0)
    shape = [g.choice([1, size, size] if size > 1 else [1, g.sizes["a"]]) for size in g.shape(x)]
    y = g.pick(0) if g.chance(0.4) else g.partner(shape[g.randint(0, len(shape)) * g.chance() :])
    x, y = g.sample([x, y], 2)
    operator = g.choice(["Add", "Add", "Sub", "Mul", "Min", "Max", "Sum", "Mean", "PRelu", "Less", "Equal", "Where"])
    if operator == "Where":
        return g.add("Where", g.add("Greater", x, 0.0), y, g.choice([x, 0.0]))
    result = g.add(operator, x, y)
    return g.to_float(result) if operator in ("Less", "Equal") else result


def keep_shape(g):
    x = g.pick()
    axis = g.axis(g.rank(x))
    unary = ["Relu", "Neg", "Abs", "Tanh", "Sigmoid", "Erf", "Sign", "Sin", "Cos", "LeakyRelu", "Elu", "Softsign"]
    forms = [
        *[lambda: g.add(g.choice(unary), x)] * 4,
        lambda: g.add(g.choice(["Softmax", "LogSoftmax", "Hardmax"]), x, axis=axis),
        lambda: g.add("Clip", x, g.maybe(-1.0), g.maybe(1.0)),
        lambda: g.add("CumSum", x, axis, reverse=g.flag()),
        lambda: g.add("Trilu", x, upper=g.flag()),
        lambda: g.add("LayerNormalization", x, g.partner(g.shape(x)[-1:])),
    ]
    return g.choice(forms)()


STEPS = {broadcast: 6, keep_shape: 3}
