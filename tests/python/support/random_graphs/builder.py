"""A random graph that grows one step at a time, beside a concrete example."""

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

    def __init__(self, seed, steps):
        super().__init__(seed)
        self.steps = steps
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
                [step] = self.choices(list(self.steps), self.steps.values())
                result = step(self)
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
