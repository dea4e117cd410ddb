"""Seeded stacks of the layers that a slice can move through, ending in a Slice or a Gather."""

import json
import random

import numpy as np
import oracle

CHANNELS = 4


def window(rng, dilates):
    kernel = [rng.randint(1, 4) for _ in range(2)]
    text = f"kernel_shape = {kernel}, strides = {[rng.choice([1, 1, 2, 3]) for _ in kernel]}"
    if rng.random() < 0.15:
        return kernel, text + f', auto_pad = "{rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])}"'
    if dilates:
        text += f", dilations = {[rng.choice([1, 1, 2]) for _ in kernel]}"
    return kernel, text + f", pads = {[rng.randrange(size) for size in kernel * 2]}"


def convolve(rng, x, y):
    (height, width), attributes = window(rng, dilates=True)
    group = rng.choice([1, 1, 2, CHANNELS])
    weights = f"noise({rng.randrange(99)}, {CHANNELS}, {CHANNELS // group}, {height}, {width}) / {height * width}"
    operator = rng.choice(["Conv", "Conv", "ConvTranspose"])
    return f'{y} = {operator} <{attributes}, group = {group}> ({x}, "{weights}", "noise(1, {CHANNELS})")'


def pool(rng, x, y):
    operator = rng.choice(["MaxPool", "AveragePool"])
    attributes = window(rng, dilates=False)[1] + f", ceil_mode = {rng.choice([0, 0, 1])}"
    if operator == "AveragePool":
        attributes += f", count_include_pad = {rng.randint(0, 1)}"
    return f"{y} = {operator} <{attributes}> ({x})"


def resize(rng, x, y):
    mode = rng.choice(["nearest", "linear", "cubic"])
    coordinates = rng.choice(["half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"])
    rounding = rng.choice(["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"])
    attributes = f'mode = "{mode}", coordinate_transformation_mode = "{coordinates}", nearest_mode = "{rounding}"'
    return f'{y} = Resize <{attributes}> ({x}, , "{[1.0, 1.0, *rng.choices([1.0, 2.0, 2.0, 3.0], k=2)]}")'


def pad(rng, x, y):
    top, left, bottom, right = rng.choices([0, 1, 2], k=4)
    mode = rng.choice(["constant", "edge", "reflect"])
    return f'{y} = Pad <mode = "{mode}"> ({x}, "{[0, 0, top, left, 0, 0, bottom, right]}")'


def project(rng, x, y):
    return f"""{y}a = Transpose <perm = [0, 2, 3, 1]> ({x})  {y}b = MatMul ({y}a, "noise(2, {CHANNELS}, {CHANNELS})")
        {y}c = Add ({y}b, "noise(3, {CHANNELS})")  {y} = Transpose <perm = [0, 3, 1, 2]> ({y}c)"""


def project_flat(rng, x, y):
    return f"""{y}a = Transpose <perm = [0, 2, 3, 1]> ({x})  {y}b = Reshape ({y}a, "[-1, {CHANNELS}]")
        {y}c = Gemm <transB = {rng.randint(0, 1)}> ({y}b, "noise(2, {CHANNELS}, {CHANNELS})", "noise(3, {CHANNELS})")
        {y}d = Shape ({y}a)  {y}e = Reshape ({y}c, {y}d)  {y} = Transpose <perm = [0, 3, 1, 2]> ({y}e)"""


def attend(rng, x, y):
    return f"""{y}a = Transpose <perm = [0, 1, 3, 2]> ({x})  {y}b = MatMul ({x}, {y}a)  {y}c = Softmax <axis = 3> ({y}b)
        {y} = MatMul ({y}c, {x})"""


def residual(rng, x, y):
    weights = f"noise(4, {CHANNELS}, {CHANNELS}, 3, 3) / 9"
    return f'{y}a = Conv <pads = [1, 1, 1, 1]> ({x}, "{weights}")  {y} = Add ({x}, {y}a)'


def activate(rng, x, y):
    return f"{y} = {rng.choice(['Relu', 'Tanh', 'Softmax <axis = 1>'])} ({x})"


def join(rng, x, y):
    return f"{y}a = Neg ({x})  {y} = Concat <axis = {rng.choice([0, 2, 3])}> ({x}, {y}a)"


def pick(rng, x, y):
    axis = rng.randrange(4)
    if rng.random() < 0.4:
        return f'{y} = Gather <axis = {axis}> ({x}, "{rng.choice([0, 0, -1, 1, -2, 3, -4, [0], [1, 0]])}")'
    start, stop = rng.choice([(0, 1), (-1, "MAX"), (1, 2), (0, 2), (-3, -1), (2, 4), (5, 6)])
    return f'{y} = Slice ({x}, "[{start}]", "[{stop}]", "[{axis}]", "[{rng.choice([1, 1, 2])}]")'


PRODUCTS = (convolve, convolve, project, project_flat, attend, residual)
LAYERS = (*PRODUCTS, pool, pool, resize, pad, activate, join)


def random_layers(seed):
    """Like random_graph: it runs at example_sizes(model)."""
    rng = random.Random(seed)
    while True:
        layers = [rng.choice(PRODUCTS), *rng.choices(LAYERS, k=rng.randint(0, 3))]
        rng.shuffle(layers)
        nodes = "\n".join(layer(rng, f"t{i}", f"t{i + 1}") for i, layer in enumerate([*layers, pick]))
        sizes = {"n": rng.randint(2, 4), "h": rng.randint(5, 12), "w": rng.randint(5, 12)}
        n, h, w = (name if rng.random() < 0.6 else sizes.pop(name) for name in list(sizes))
        model = oracle.parse(f"g (float[{n}, {CHANNELS}, {h}, {w}] t0) => () {{ {nodes} }}", rng.choice([11, 13, 21]))
        model.metadata_props.add(key="example", value=json.dumps(sizes))
        [example] = oracle.observe_each(model, [sizes])
        if not isinstance(example, oracle.Failed) and all(np.isfinite(each).all() for each in example.values()):
            return model
