"""Seeded random graphs with symbolic inputs. Each grows beside a concrete example, so it runs at some size."""

import contextlib
import itertools
import json
import math
import random

import numpy as np
import oracle
from onnx import TensorProto, helper, numpy_helper
from oracle import SENTINELS

OPSETS = (11, 12, 13, 13, 14, 15, 16, 17, 18, 18, 19, 20, 21, 21, 22, 23)
MAX_RANK = 5
MAX_ELEMENTS = 4000
FLOAT, INT32, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL


class Rejected(Exception):
    """The step does not suit the opset or the example."""


def require(condition):
    if not condition:
        raise Rejected


def value_info(name, array):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), None)


class Builder(random.Random):
    """A growing graph, and the source of its randomness. Tensors go by name; those in the pool are all float."""

    def __init__(self, seed):
        super().__init__(seed)
        self.opset = self.choice(OPSETS)
        self.names = (f"t{number}" for number in itertools.count())
        self.sizes = {symbol: self.randint(2, 8) for symbol in "abc"}
        self.inputs, self.initializers, self.examples = [], [], {}
        self.nodes, self.pool, self.depth = [], [], 0
        self.first_inner_constant = 0

    def chance(self, probability=0.5):
        return self.random() < probability

    def maybe(self, value, probability=0.5):
        return value if self.chance(probability) else None

    def flag(self, since=0):
        """A boolean attribute, left out where the opset predates it."""
        return self.choice([None, 0, 1, 1]) if self.opset >= since else None

    def integers(self, count, low, high):
        return [self.randint(low, high) for _ in range(count)]

    def model(self, nodes, inputs, outputs, initializers=()):
        graph = helper.make_graph(nodes, "random", inputs, outputs, initializers)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, ir_version=oracle.IR_VERSION, opset_imports=opsets)

    # Nodes

    def add(self, operator, *operands, outputs=None, **attributes):
        """Operands are names, constants or None. Gives one name, or a list if `outputs` is a count."""
        inputs = [self.operand(operand) for operand in operands]
        while inputs and not inputs[-1]:
            inputs.pop()
        names = [next(self.names) for _ in range(outputs or 1)]
        self.nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names if outputs else names[0]

    def add_with_list(self, operator, x, since, outputs=None, keyword="axes", values=None, **attributes):
        """For a list that was an attribute before the opset `since`, and is an input from then on."""
        if self.opset >= since:
            return self.add(operator, x, values, outputs=outputs, **attributes)
        return self.add(operator, x, outputs=outputs, **{keyword: values}, **attributes)

    def operand(self, value):
        if value is None or isinstance(value, str):
            return value or ""
        array = oracle.as_array(value)
        if self.chance(0.15):
            name = self.add("Constant", value=numpy_helper.from_array(array))
        else:
            name = next(self.names)
            self.initializers.append(numpy_helper.from_array(array, name))
        self.examples[name] = array
        return name

    def evaluate(self):
        """Runs the nodes that have no example yet."""
        nodes = [node for node in self.nodes if node.output[0] not in self.examples]
        if nodes:
            inputs = {name: self.examples[name] for name in oracle.consumed(nodes) if name in self.examples}
            model = self.model(nodes, [value_info(*item) for item in inputs.items()], [])
            try:
                self.examples |= oracle.observe(model, inputs)
            except Exception as error:  # onnxruntime's errors share no narrower base
                raise Rejected from error

    def example(self, name):
        if name not in self.examples:
            self.evaluate()
        return self.examples[name]

    def shape(self, name):
        return list(self.example(name).shape)

    def rank(self, name):
        return self.example(name).ndim

    # Tensors

    def new_input(self, shape):
        dims = []
        for size in shape:
            symbols = [symbol for symbol, value in self.sizes.items() if value == size]
            if not symbols or self.chance(0.1):
                symbols = [f"s{len(self.sizes)}"]
                self.sizes[symbols[0]] = size
            dims.append(size if self.chance(0.6 if size == 1 else 0.15) else self.choice(symbols))
        return self.declare_input(FLOAT, dims)

    def declare_input(self, element_type, dims):
        value = helper.make_tensor_value_info(next(self.names), element_type, dims, oracle.ANY_VALUES)
        self.inputs.append(value)
        self.examples[value.name] = oracle.feed(value, self.sizes)
        return value.name

    def pick(self, min_rank=1, max_rank=MAX_RANK):
        """Mostly the latest tensor that fits, so that chains form."""
        fitting = [x for x in self.pool if min_rank <= self.rank(x) <= max_rank and self.example(x).size]
        if fitting:
            return fitting[-1] if self.chance(0.7) else self.choice(fitting)
        sizes = [self.sizes[symbol] for symbol in "abc"] * 2 + [1, 2, 4]
        rank = self.randint(max(min_rank, 1), max(min_rank, min(max_rank, 4)))
        self.pool.append(self.new_input(self.choices(sizes, k=rank)))
        return self.pool[-1]

    def partner(self, shape):
        """A tensor that has this shape in the example, though perhaps not at other sizes."""
        fitting = [x for x in self.pool if self.shape(x) == shape]
        return self.choice(fitting) if fitting and self.chance(0.7) else self.new_input(shape)

    def weights(self, *shape):
        require(math.prod(shape) <= MAX_ELEMENTS)
        return (np.arange(math.prod(shape)) % 3 - 0.5).reshape(shape)

    def filled(self, entries, value=1.0):
        return self.add(
            "ConstantOfShape", self.vector(entries), value=numpy_helper.from_array(oracle.as_array([value]))
        )

    def to_float(self, x):
        return self.add("Cast", x, to=FLOAT)

    def axis(self, rank):
        return self.randrange(-rank, rank)

    def axes(self, rank, most=3):
        chosen = self.sample(range(rank), self.randint(1, min(rank, most)))
        return [axis - rank * self.chance(0.3) for axis in chosen]

    def squeeze(self, x, axes):
        return self.add_with_list("Squeeze", x, 13, values=axes)

    def unsqueeze(self, x, axes):
        return self.add_with_list("Unsqueeze", x, 13, values=axes)

    # Sizes: int64 tensors of one element

    def dim(self, x, axis):
        """One dim, in each of the ways that exporters write it."""
        end = axis + 1 or SENTINELS["MAX"]
        form = self.randrange(4)
        if form == 0 and self.opset >= 15:
            return self.add("Shape", x, start=axis, end=axis + 1 or None)
        shape = self.add("Shape", x)
        if form == 1:
            return self.add("Slice", shape, [axis], [end])
        if form == 2:
            return self.unsqueeze(self.add("Gather", shape, axis), [0])
        return self.add("Gather", shape, [axis])

    def dims(self, x):
        return [self.dim(x, axis) for axis in range(self.rank(x))]

    def size(self, depth=2):
        """Arithmetic on dims; it may be negative."""
        if depth == 0 or self.chance(0.3):
            x = self.pick()
            return (
                self.dim(x, self.axis(self.rank(x))) if self.chance(0.95) else self.unsqueeze(self.add("Size", x), [0])
            )
        left = self.size(depth - 1)
        form = self.choice(["Add", "Sub", "Sub", "Mul", "Div", "Mod", "Min", "Max", "where", "float", "int32", "sign"])
        if form == "sign":
            return self.add(self.choice(["Neg", "Abs"]), left)
        if form == "int32":
            return self.add("Cast", self.add("Cast", left, to=INT32), to=INT64)
        if form == "float":
            factor = self.choice([0.5, 2.0, 3.0, 1.5, 0.7, 1 / 3])
            scaled = self.add(self.choice(["Mul", "Div"]), self.to_float(left), factor)
            rounding = self.choice(["Floor", "Floor", "Ceil", "Ceil", "Round", "Identity"])
            return self.add("Cast", self.add(rounding, scaled), to=INT64)
        right = self.size(depth - 1) if self.chance(0.35) else [self.choice([1, 2, 2, 3, 4, -2])]
        if form == "where":
            return self.add("Where", self.condition(), left, right)
        operands = [right, left] if self.chance(0.2) else [left, right]
        return self.add(form, *operands, fmod=self.maybe(1, 0.2) if form == "Mod" else None)

    def size_or(self, constant, probability=0.3):
        return self.size() if self.chance(probability) else constant

    def condition(self):
        other = self.size(0) if self.chance(0.3) else [self.randint(0, 5)]
        comparisons = ["Equal", "Less", "Greater"] + ["LessOrEqual", "GreaterOrEqual"] * (self.opset >= 12)
        result = self.add(self.choice(comparisons), self.size(1), other)
        if self.chance(0.15):
            return self.add(self.choice(["And", "Or", "Xor"]), result, self.condition())
        return self.add("Not", result) if self.chance(0.15) else result

    def vector(self, entries):
        """Joins integers and sizes."""
        if not any(isinstance(entry, str) for entry in entries):
            return np.array(entries, np.int64)
        parts = [entry if isinstance(entry, str) else [entry] for entry in entries]
        return parts[0] if len(parts) == 1 else self.add("Concat", *parts, axis=0)

    def scalar(self, entry):
        return self.squeeze(entry, [0]) if isinstance(entry, str) else entry

    # Growth

    def grow(self):
        """Adds one step that works on the example."""
        while True:
            node_count, pool = len(self.nodes), list(self.pool)
            try:
                result = self.choices(list(STEPS), STEPS.values())[0](self)
                results = [result] if isinstance(result, str) else result
                self.evaluate()
                require(all(self.rank(x) <= MAX_RANK and self.example(x).size <= MAX_ELEMENTS for x in results))
                # An empty example ends its chain, so keep only a few.
                require(all(self.example(x).size for x in results) or self.chance(0.2))
                self.pool += results
                return
            except Rejected:
                del self.nodes[node_count:]
                self.pool = pool

    @contextlib.contextmanager
    def subgraph(self, *inputs):
        """Collects nodes in a list of their own."""
        require(self.depth < 2)
        self.evaluate()
        outer = self.nodes, self.pool, self.depth, self.first_inner_constant
        self.first_inner_constant = len(self.initializers)
        self.nodes, self.pool, self.depth = [], list(self.pool), self.depth + 1
        try:
            yield self.nodes
        finally:
            # evaluate() takes any name that has an example for an outer one.
            for name in [*inputs, *oracle.produced(self.nodes)]:
                self.examples.pop(name, None)
            self.nodes, self.pool, self.depth, self.first_inner_constant = outer

    def grow_body(self):
        for _ in range(self.randint(1, 2)):
            self.grow()
        return self.add("Identity", self.pool[-1])

    def body(self, nodes, name, inputs, outputs):
        """A subgraph, which may hold the constants that only it reads, and may list them among its inputs."""
        inside = set(oracle.consumed(nodes)) if self.chance(0.4) else set()
        own = [tensor for tensor in self.initializers[self.first_inner_constant :] if tensor.name in inside]
        for tensor in own:
            self.initializers.remove(tensor)
            del self.examples[tensor.name]
        if self.chance(0.3):
            inputs = inputs + [helper.make_tensor_value_info(each.name, each.data_type, each.dims) for each in own]
        return helper.make_graph(nodes, name, inputs, outputs, own)

    def finish(self):
        used = set(oracle.consumed(self.nodes))
        model = self.model(
            self.nodes,
            [value for value in self.inputs if value.name in used],
            [value_info(name, self.examples[name]) for name in oracle.unconsumed(self.nodes)],
            [tensor for tensor in self.initializers if tensor.name in used],
        )
        sizes = {symbol: self.sizes[symbol] for symbol in oracle.input_symbols(model)}
        helper.set_model_props(model, {"example_sizes": json.dumps(sizes)})
        # With the whole graph in view, onnxruntime's own inference may still refuse it.
        try:
            oracle.observe(model, oracle.feeds(model, sizes))
        except Exception as error:
            raise Rejected from error
        return model


STEPS = {}


def step(weight):
    """Registers a function that adds nodes to a builder and gives the float tensors that it made."""

    def register(function):
        STEPS[function] = weight
        return function

    return register


@step(16)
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


@step(4)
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


@step(5)
def concat(g):
    x = g.pick()
    axis, shape = g.axis(g.rank(x)), g.shape(x)
    shape[axis] = g.choice(list(g.sizes.values()))
    same_rank = [y for y in g.pool if g.rank(y) == len(shape)]
    others = [g.choice(same_rank) if g.chance(0.6) else g.partner(shape) for _ in range(g.randint(0, 2))]
    return g.add("Concat", *g.sample([x, *others], len(others) + 1), axis=axis)


@step(4)
def pad(g):
    x = g.pick()
    axes = g.maybe(g.axes(g.rank(x))) if g.opset >= 18 else None
    mode = g.choice([None, None, "constant", "edge", "reflect"] + ["wrap"] * (g.opset >= 19))
    # Copying from an edge that a negative pad removes has no defined result.
    amounts = g.integers(2 * (len(axes) if axes else g.rank(x)), 0, 1)
    if mode in (None, "constant"):
        amounts = [g.size_or(amount * g.choice([1, 2, -1]), 0.1) for amount in amounts]
    return g.add("Pad", x, g.vector(amounts), g.maybe(1.0), axes, mode=mode)


@step(4)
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


@step(2)
def tile(g):
    x = g.pick()
    return g.add("Tile", x, g.vector([g.size_or(g.choice([1, 1, 2, 3]), 0.15) for _ in g.shape(x)]))


@step(10)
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


@step(2)
def reshape_like(g):
    x = g.pick()
    like = g.choice([y for y in g.pool if g.example(y).size == g.example(x).size])
    return g.add("Reshape", x, g.add("Shape", like), allowzero=g.flag(since=14))


@step(9)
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


@step(3)
def range_(g):
    delta = g.choice([1, 1, 1, 2, 3, -1, -2])
    ends = [g.size_or(g.randint(-1, 2), 0.2), g.size()]
    operands = [g.scalar(entry) for entry in (*(ends if delta > 0 else ends[::-1]), g.size_or(delta, 0.05))]
    if g.chance(0.25):
        return g.add("Range", *map(g.to_float, operands[:2]), delta * g.choice([1.0, 0.5]))
    return g.to_float(g.add("Range", *operands))


@step(3)
def constant_of_shape(g):
    if g.chance():
        return g.filled([g.size_or(g.randint(1, 3), 0.7) for _ in range(g.randint(1, 3))])
    shape = g.add("Shape", g.pick())
    if g.chance():
        shape = g.add(g.choice(["Add", "Sub", "Mul", "Div"]), shape, g.randint(1, 2))
    if g.chance():
        shape = g.add("Slice", shape, *g.choice([([1], [9]), ([0], [-1]), ([-1], [-9], [0], [-1])]))
    return g.add("ConstantOfShape", g.add("ReduceProd", shape) if g.chance(0.2) else shape)


@step(6)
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


@step(3)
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


@step(3)
def no_op(g):
    x = g.pick()
    rank = g.rank(x)
    forms = [
        lambda: g.add(g.choice(["Identity", "Dropout"]), x),
        lambda: g.to_float(x),
        lambda: g.add(g.choice(["Mul", "Div", "Pow"]), x, np.ones([1] * g.randint(0, 3))),
        lambda: g.add("Slice", x, [0], g.choice([[SENTINELS["MAX"]], g.dim(x, 0)])),
        lambda: g.add(g.choice(["Reshape", "Expand"]), x, g.add("Shape", x)),
        lambda: g.add("Pad", x, [0] * 2 * rank),
        lambda: g.add("Tile", x, [1] * rank),
        lambda: g.add("Transpose", x, perm=list(range(rank))),
        lambda: g.add("Gather", x, g.add("Range", 0, g.scalar(g.dim(x, 0)), 1)),
    ]
    return g.choice(forms)()


@step(2)
def repeat_subexpression(g):
    candidates = [node for node in g.nodes if node.output[0] in g.pool and not oracle.subgraphs(node)]
    require(candidates)
    node = g.choice(candidates)
    attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    twin = g.add(node.op_type, *node.input, outputs=len(node.output), **attributes)[0]
    return g.add("Add", node.output[0], twin)


@step(4)
def reduce(g):
    x = g.pick()
    if g.chance(0.2):
        return g.to_float(g.add(g.choice(["ArgMax", "ArgMin"]), x, axis=g.axis(g.rank(x)), keepdims=g.flag()))
    operator = "Reduce" + g.choice(["Sum", "Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp"])
    since = 13 if operator == "ReduceSum" else 18
    axes = g.maybe(g.axes(g.rank(x), most=2), 0.85)
    return g.add_with_list(operator, x, since, values=axes, keepdims=g.flag(), noop_with_empty_axes=g.flag(since))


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


@step(4)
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


@step(4)
def pool(g):
    x = g.pick(3)
    if g.chance(0.15):
        return g.add(g.choice(["GlobalAveragePool", "GlobalMaxPool"]), x)
    operator, dilations_since, ceil_since = g.choice([("MaxPool", 10, 10), ("AveragePool", 19, 10), ("LpPool", 18, 18)])
    return g.add(operator, x, ceil_mode=g.flag(ceil_since), **window(g, g.rank(x) - 2, g.opset >= dilations_since))


@step(3)
def resize(g):
    x = g.pick(1, 4)
    rank = g.rank(x)
    axes = g.maybe(g.axes(rank, most=2)) if g.opset >= 18 else None
    kept, count = (0, len(axes)) if axes else (max(rank - 2, 0), min(rank, 2))
    absent = np.zeros(0) if g.opset < 13 else None
    attributes = {"axes": axes, "mode": g.choice([None, "nearest", "linear"])}
    if g.chance():
        scales = [1.0] * kept + g.choices([0.5, 1.0, 2.0, 2.0, 1.5, 0.7, 1 / 3, 3.0], k=count)
        return g.add("Resize", x, absent, scales, **attributes)
    sizes = [g.dim(x, axis) for axis in range(kept)] + [g.size_or(g.randint(1, 6), 0.5) for _ in range(count)]
    policy = g.maybe(g.choice(["not_larger", "not_smaller"]), 0.3) if axes else None
    return g.add("Resize", x, absent, absent, g.vector(sizes), keep_aspect_ratio_policy=policy, **attributes)


@step(1)
def move_blocks(g):
    return g.add(g.choice(["SpaceToDepth", "DepthToSpace"]), g.pick(4, 4), blocksize=g.choice([1, 2, 2, 2]))


@step(3)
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


@step(1)
def gemm(g):
    x = g.pick(2, 2)
    transpose_a, transpose_b, columns = g.flag(), g.flag(), g.sizes["c"]
    shape = [g.shape(x)[0 if transpose_a else 1], columns]
    bias = g.partner(g.choice([[], [1], [columns], [1, columns]])) if g.chance() else None
    return g.add(
        "Gemm", x, g.partner(shape[::-1] if transpose_b else shape), bias, transA=transpose_a, transB=transpose_b
    )


@step(1.5)
def einsum(g):
    x = g.pick(2)
    equation = g.choice(["...ij->...ji", "...ij->...i", "...ij,...kj->...ik", "...i,...i->...", "...ij,...ij->...j"])
    others = [g.partner(g.shape(x))] if "," in equation else []
    return g.add("Einsum", x, *others, equation=equation)


@step(4)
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


@step(3)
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


@step(1)
def one_hot(g):
    x = g.pick(0, 3)
    indices = g.add("Cast", g.add("Greater", x, 0.0), to=INT64)
    return g.add("OneHot", indices, g.scalar(g.size_or(3, 0.5)), [0.0, 1.0], axis=g.axis(g.rank(x) + 1))


@step(1.5)
def top_k(g):
    x = g.pick()
    k = g.vector([g.size_or(g.randint(0, 3), 0.5)])
    return g.add("TopK", x, k, axis=g.axis(g.rank(x)), largest=g.flag(), outputs=2)[0]


@step(3)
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


def declare(names, element_type=FLOAT, shape=None):
    return [helper.make_tensor_value_info(name, element_type, shape) for name in names]


@step(2.5)
def if_(g):
    condition = g.condition() if g.chance(0.7) else g.add("Greater", g.add("ReduceSum", g.pick(), keepdims=0), 3.0)
    branches = {}
    for name in ("then_branch", "else_branch"):
        with g.subgraph() as nodes:
            result = g.grow_body()
            branches[name] = g.body(nodes, name, [], declare([result]))
    return g.add("If", condition, **branches)


@step(2)
def loop(g):
    x = g.pick()
    trips = g.scalar(g.add("Mod", g.size(1), [4]) if g.chance() else g.randint(0, 3))
    iteration, proceed, state = itertools.islice(g.names, 3)
    with g.subgraph(state) as nodes:
        g.examples[state] = g.example(x)
        g.pool.append(state)
        form = g.randrange(3)
        result = g.add("Concat", state, x, axis=g.axis(g.rank(x))) if form == 0 else g.grow_body()
        carried, scanned = (g.add("Neg", state), [result]) if form == 1 else (result, [])
        inputs = declare([iteration], INT64, []) + declare([proceed], BOOL, []) + declare([state])
        outputs = declare([g.add("Identity", proceed)], BOOL, []) + declare([carried])
        outputs += declare(scanned, shape=g.maybe([None] * g.rank(result)) if scanned else None)
        body = g.body(nodes, "body", inputs, outputs)
    return g.add("Loop", trips, True, x, body=body, outputs=1 + len(scanned))


INTEGER_TYPES = [getattr(TensorProto, f"{sign}INT{bits}") for sign in ("", "U") for bits in (8, 16, 32, 32, 64, 64)]


@step(5)
def integers_from_data(g):
    """Arithmetic that wraps, and then a test that would be settled if it did not."""

    def cast(x, element_type):
        return g.add("Cast", x, to=element_type)

    def constant():
        return oracle.any_values(dtype, [1], np.random.default_rng(g.randrange(2**32))) if g.chance() else dtype.type(2)

    element_type = g.choice([INT32, INT64, INT64, g.choice(INTEGER_TYPES)])
    dtype = helper.tensor_dtype_to_np_dtype(element_type)
    x = start = g.declare_input(element_type, [1])
    for _ in range(g.randint(1, 3)):
        forms = [
            lambda x: cast(cast(x, g.choice([*INTEGER_TYPES, FLOAT, BOOL])), element_type),
            lambda x: g.add(
                g.choice(["Add", "Sub", "Mul", "Min", "Max"]), x, g.choice([start, constant(), constant()])
            ),
            lambda x: g.add("Div", g.add("Mul", x, dtype.type(2)), dtype.type(2)),
            lambda x: g.add("Add", x, cast(g.size(0), element_type)),
            lambda x: g.add(g.choice(["Neg", "Abs", "Sign"]), x),
            lambda x: g.add("Mod", x, dtype.type(3), fmod=g.maybe(1)),
        ]
        x = g.choice(forms)(x)
    if g.chance(0.3):
        return g.add("Slice", g.pick(), [0], cast(x, INT64))
    other = g.choice([start, start, dtype.type(0), constant()])
    return g.to_float(g.add(g.choice(["Equal", "Less", "Greater"]), x, other))


def random_graph(seed):
    """A model of 3 to 14 steps that runs at example_sizes(model), on oracle.feeds with the default seed."""

    def attempt(number):
        builder = Builder(f"{seed}/{number}")
        for _ in range(builder.randint(3, 14)):
            builder.grow()
        return builder.finish()

    # Growing runs onnxruntime, which can crash.
    for number in range(10):
        [model] = oracle.guarded(attempt, [number])
        if not isinstance(model, oracle.Failed):
            return model
    raise model


def example_sizes(model):
    return json.loads(model.metadata_props[0].value)


def points_near_example(model, seed):
    """Sizes at which the model has a fair chance to run, the example first."""
    generator, example = random.Random(seed), example_sizes(model)
    # Symbols that are equal in the example often must be, so change them together as well as alone.
    groups = [[symbol for symbol in example if example[symbol] == size] for size in sorted(set(example.values()))]
    points = [example] + [dict.fromkeys(example, size) for size in (0, 1, 2, 6)]
    for group in groups + [[symbol] for symbol in example if [symbol] not in groups]:
        points += [example | dict.fromkeys(group, size) for size in (0, 1, generator.choice(oracle.SIZES[2:]))]
    for _ in range(8):
        sizes = generator.choices(oracle.SIZES[:10], k=len(groups))
        points.append({symbol: size for group, size in zip(groups, sizes, strict=True) for symbol in group})
    return points
