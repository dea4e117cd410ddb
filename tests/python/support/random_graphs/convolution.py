"""Steps that slide a window."""


def window(g, rank, dilated=True):
    kernel = g.integers(rank, 1, 3)
    auto_pad = g.choice([None, None, None, "VALID", "SAME_UPPER", "SAME_LOWER"])
    return {
        "kernel_shape": kernel,
        "strides": g.maybe(g.integers(rank, 1, 3), 0.7),
        "dilations": g.maybe(g.integers(rank, 1, 2), 0.3 * dilated),
        "auto_pad": auto_pad,
        "pads": None if auto_pad else g.maybe([g.randrange(size) for size in kernel * 2], 0.7),
    }


def convolve(g):
    x = g.pick(3)
    _, channels, *spatial = g.shape(x)
    attributes = window(g, len(spatial))
    kernel = attributes.pop("kernel_shape") if g.chance(0.3) else attributes["kernel_shape"]
    group, features = g.choice([1, 1, 1, channels]), g.randint(1, 3)
    if g.chance(0.35):
        operator, shape = "ConvTranspose", [channels, features]
        attributes["output_padding"] = g.maybe([g.randrange(stride) for stride in attributes["strides"] or []] or None)
    else:
        operator, shape = "Conv", [features * group, channels // group]
    if group == 1 and g.chance():  # weights that follow the channel count let the graph run at more sizes
        shape[operator == "Conv"] = g.dim(x, 1)
        return g.add(operator, x, g.filled(shape + kernel), **attributes)
    return g.add(
        operator, x, g.weights(*shape, *kernel), g.maybe(g.weights(features * group)), group=group, **attributes
    )


def pool(g):
    x = g.pick(3)
    if g.chance(0.15):
        return g.add(g.choice(["GlobalAveragePool", "GlobalMaxPool"]), x)
    operator, dilations_since, ceil_since = g.choice([("MaxPool", 10, 10), ("AveragePool", 19, 10), ("LpPool", 18, 18)])
    return g.add(operator, x, ceil_mode=g.flag(ceil_since), **window(g, g.rank(x) - 2, g.opset >= dilations_since))


STEPS = {convolve: 4, pool: 4}
