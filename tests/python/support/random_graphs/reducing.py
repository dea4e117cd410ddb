"""Steps that reduce axes."""


def reduce(g):
    x = g.pick()
    if g.chance(0.2):
        return g.to_float(g.add(g.choice(["ArgMax", "ArgMin"]), x, axis=g.axis(g.rank(x)), keepdims=g.flag()))
    operator = "Reduce" + g.choice(["Sum", "Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp"])
    since = 13 if operator == "ReduceSum" else 18
    axes = g.maybe(g.axes(g.rank(x), most=2), 0.85)
    return g.add_with_list(operator, x, since, values=axes, keepdims=g.flag(), noop_with_empty_axes=g.flag(since))


STEPS = {reduce: 4}
