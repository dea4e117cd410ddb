"""Random convolutional nets, and the two claims on them: tiled runs equal whole ones, and `depends` is never too small.

python tests/python/support/tiled_runs.py tiles COUNT
python tests/python/support/tiled_runs.py depends COUNT [MODEL...]
"""

import collections
import random
import re
import sys

import numpy as np
import onnx
import slicewise as sw
from oracle import Failed, feed, input_symbols, isolated, load, parse, run

CHANNELS = 4


class Net:
    """Layers of one or more spatial axes, each from and to CHANNELS channels."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.values = np.random.default_rng(seed)
        self.rank = self.random.choice([1, 1, 2, 2, 2, 3])
        self.lines = []
        self.weights = []

    def emit(self, op, *inputs, **attributes):
        name = f"t{len(self.lines)}"
        listed = ", ".join(f"{key} = {value!r}".replace("'", '"') for key, value in attributes.items())
        operands = ", ".join(each if isinstance(each, str) else f'"{each}"' for each in inputs)
        self.lines.append(f"{name} = {op} {f'<{listed}>' if listed else ''} ({operands})")
        return name

    def weight(self, *shape):
        values = self.values.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        self.weights.append(onnx.numpy_helper.from_array(values.astype(np.float32), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def each_axis(self, least, most):
        return [self.random.randint(least, most) for _ in range(self.rank)]

    def padding(self, kernel):
        if self.random.random() < 0.25:
            return {"auto_pad": self.random.choice(["SAME_UPPER", "SAME_LOWER"])}
        return {"pads": [self.random.randrange(size) for size in kernel * 2]}

    def conv(self, x):
        kernel = self.each_axis(1, 4)
        padding = self.padding(kernel)
        dilations = self.each_axis(1, 2 if "pads" in padding else 1)
        weight = self.weight(CHANNELS, CHANNELS, *kernel)
        return self.emit("Conv", x, weight, strides=self.each_axis(1, 3), dilations=dilations, **padding)

    def same_conv(self, x, channels=CHANNELS):
        return self.emit("Conv", x, self.weight(CHANNELS, channels, *[3] * self.rank), pads=[1] * 2 * self.rank)

    def conv_transpose(self, x):
        kernel, strides = self.each_axis(1, 4), self.each_axis(1, 3)
        pads = [self.random.randrange(size) for size in kernel * 2]
        extra = [self.random.randrange(stride) for stride in strides]
        weight = self.weight(CHANNELS, CHANNELS, *kernel)
        return self.emit("ConvTranspose", x, weight, strides=strides, pads=pads, output_padding=extra)

    def pool(self, x):
        kernel = self.each_axis(2, 3)
        padding = self.padding(kernel)
        ceil_mode = self.random.randint(0, int("pads" in padding))
        op = self.random.choice(["MaxPool", "AveragePool"])
        counts = {"count_include_pad": self.random.randint(0, 1)} if op == "AveragePool" else {}
        strides = self.each_axis(1, 2)
        return self.emit(op, x, kernel_shape=kernel, strides=strides, ceil_mode=ceil_mode, **padding, **counts)

    def pad(self, x):
        pads = [0, 0, *self.each_axis(0, 3), 0, 0, *self.each_axis(0, 3)]
        return self.emit("Pad", x, pads, mode=self.random.choice(["constant", "reflect", "edge", "reflect", "wrap"]))

    def resize(self, x):
        modes = {1: ["nearest"], 2: ["nearest", "linear", "cubic"], 3: ["nearest"]}[self.rank]
        return self.emit(
            "Resize",
            x,
            "",
            [1.0, 1.0, *map(float, self.each_axis(1, 3))],
            mode=self.random.choice(modes),
            nearest_mode=self.random.choice(["floor", "ceil", "round_prefer_floor"]),
            coordinate_transformation_mode=self.random.choice(["half_pixel", "asymmetric"] * 3 + ["align_corners"]),
        )

    def depth_to_space(self, x):
        if self.rank != 2:
            return self.emit("Tanh", x)
        return self.same_conv(self.emit("DepthToSpace", x, blocksize=2), channels=1)

    def crop(self, x):
        start = self.random.choice([0, 1, 2, 3, -9])
        end = self.random.choice([-1, -2, 2**62, 2**62, 40])
        return self.emit(
            "Slice", x, [start], [end], [self.random.randrange(self.rank) + 2], [self.random.randint(1, 2)]
        )

    def residual(self, x):
        return self.emit("Add", x, self.same_conv(self.emit("Relu", x)))

    def skip(self, x):
        low = self.same_conv(self.emit("MaxPool", x, kernel_shape=[2] * self.rank, strides=[2] * self.rank))
        how = self.random.choice(["scales", "sizes", "pad"])
        if how == "sizes":
            high = self.emit("Resize", low, "", "", self.emit("Shape", x))
        else:
            high = self.emit("Resize", low, "", [1.0, 1.0, *[2.0] * self.rank])
        if how == "pad":
            missing = self.emit("Sub", self.emit("Shape", x), self.emit("Shape", high))
            high = self.emit("Pad", high, self.emit("Concat", [0] * (self.rank + 2), missing, axis=0))
        return self.same_conv(self.emit("Concat", x, high, axis=1), channels=2 * CHANNELS)

    def model(self):
        layers = [self.conv, self.conv, self.conv_transpose, self.pool, self.pad, self.resize, self.depth_to_space]
        layers += [self.crop, self.residual, self.skip]
        tensors = ["x"]
        for _ in range(self.random.randint(1, 6 - self.rank)):
            tensors.append(self.random.choice(layers)(tensors[-1]))
        outputs = {tensors[-1], self.random.choice([*tensors[1:], tensors[-1]])}
        dims = ", ".join(["n", str(CHANNELS), *"dhw"[-self.rank :]])
        model = parse(f"net (float[{dims}] x) => () {{ {' '.join(self.lines)} }}", opset=19)
        del model.graph.output[:]
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in sorted(outputs))
        model.graph.initializer.extend(self.weights)
        return model


def assert_tiled_run_is_whole_run(model, inputs, max_size, session):
    whole = run(session, inputs)
    tiled = sw.run_tiled(model, inputs, max_size, session=session, progress=False)
    for name, expected in whole.items():
        found = tiled[name] if len(whole) > 1 else tiled
        assert found.shape == expected.shape
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


def try_tiles(seed):
    """What became of one random net. Raises AssertionError for a wrong result."""
    net = Net(seed)
    model = net.model()
    longest = {1: 150, 2: 48, 3: 20}[net.rank]
    x = net.values.normal(size=(1, CHANNELS, *net.each_axis(longest // 2, longest))).astype(np.float32)
    max_size = net.random.randint(1, max(x.shape[2:]) // 2)
    try:
        session = load(model, expose=False, optimize=seed % 2 == 0)
        run(session, {"x": x})
    except Exception:
        return "does not run"
    try:
        plan = sw.tiles(model, x.shape, max_size)
    except sw.ModelError as error:
        least = re.search(r"least size that works is (\d+)", str(error))
        if not least:
            return "refused: " + re.sub(r"along \w+|'\w+'", "", str(error))
        max_size = int(least[1])
        plan = sw.tiles(model, x.shape, max_size)
    assert all(size <= max_size for tile in plan for size in x[tile.source].shape[2:])
    assert_tiled_run_is_whole_run(model, {"x": x}, max_size, session)
    return "equal" if len(plan) > 1 else "one tile"


def random_key(shape, generator):
    def item(size):
        def bound():
            return generator.choice(["", generator.randint(-size - 1, size + 1)])

        ranges = [":", f"{bound()}:{bound()}", f"{bound()}:{bound()}:{generator.choice([-2, -1, 2, 3])}"]
        return generator.choice(ranges + [str(generator.randrange(-size, size)) for _ in range(2) if size])

    return ", ".join(map(item, shape)) or "..."


def disturbed(array, key, generator):
    """Other values, of the same few if they may be indices, outside the key."""
    if array.dtype.kind == "f":
        other = np.array(array + generator.normal(size=array.shape) * 8, array.dtype)
    else:
        other = generator.permutation(array.ravel()).reshape(array.shape)
    if key is not None:
        other[key] = array[key]
    return other


def try_depends(seed, model=None):
    """What became of a few random keys on the model, or on a random net. Raises AssertionError for a part too small."""
    generator, values = random.Random(seed), np.random.default_rng(seed)
    choices = [0, 1, 2, 3, 4, 5, 6, 6, 8] if model else range(8, 20)
    model = model or Net(seed).model()
    outcomes = collections.Counter()
    try:
        facts, session = sw.analyze(model), load(model)
    except Exception:
        return outcomes
    weights = {each.name for each in model.graph.initializer}
    for _ in range(3):
        sizes = {symbol: generator.choice(choices) if symbol != "n" else 2 for symbol in input_symbols(model)}
        try:
            inputs = {each.name: feed(each, sizes, seed) for each in model.graph.input if each.name not in weights}
            results, again = run(session, inputs), run(session, inputs)
        except Exception:
            continue
        names = [name for name, value in results.items() if isinstance(value, np.ndarray) and facts[name].shape]
        for name in generator.sample(names, min(len(names), 3)):
            key = random_key(results[name].shape, generator)
            picked = eval(f"np.s_[{key}]")
            if results[name].tobytes() != again[name].tobytes():
                continue
            parts = facts.depends(f"{name}[{key}]").at(sizes)
            changed = {each: disturbed(array, parts.get(each), values) for each, array in inputs.items()}
            try:
                found = run(session, changed)[name]
            except Exception:
                continue
            what = f"{name}[{key}] at {sizes} reads more than {parts}"
            np.testing.assert_array_equal(found[picked], results[name][picked], what)
            is_partial = any(
                each not in parts or array[parts[each]].size < array.size for each, array in inputs.items()
            )
            outcomes["part" if is_partial else "everything"] += 1
    return outcomes


def main(claim, count, *paths):
    def attempt(seed):
        if claim == "tiles":
            return [try_tiles(seed)]
        return try_depends(seed, onnx.load(paths[seed % len(paths)]) if paths else None)

    totals = collections.Counter()
    for seed, outcome in enumerate(isolated(attempt, range(int(count)), seconds=60)):
        if isinstance(outcome, Failed):
            print(seed, " ".join(str(outcome).split())[:300], flush=True)
        totals.update(["failed"] if isinstance(outcome, Failed) else outcome)
    for outcome, number in totals.most_common():
        print(number, outcome)


if __name__ == "__main__":
    main(*sys.argv[1:])
