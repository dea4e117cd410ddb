"""Graphs that a fusion almost applies to: one of fusions.py, with a few random changes that leave it able to run."""

import json
import random

import numpy as np
import onnx
import oracle
from fusions import FUSIONS, model_of
from onnx import helper, numpy_helper

RELATIVES = [
    "Add Sub Mul Div",
    "Relu Neg Sigmoid Tanh Erf Softplus Abs",
    "ReduceMean ReduceSum ReduceMax",
    "MaxPool AveragePool",
    "Conv ConvTranspose",
    "Softmax LogSoftmax",
    "Greater Less",
]
ATTRIBUTES = {
    "Attention": {"is_causal": 1, "scale": 0.7, "softcap": 2.0},
    "AveragePool": {"count_include_pad": 1, "pads": [1, 0, 0, 1], "ceil_mode": 1, "strides": [2, 2]},
    "BatchNormalization": {"epsilon": 0.5},
    "Conv": {"pads": [1, 0, 0, 1], "dilations": [2, 1], "auto_pad": "SAME_UPPER", "strides": [2, 1]},
    "ConvTranspose": {"strides": [2, 2], "pads": [1, 0, 0, 1]},
    "Gather": {"axis": 1},
    "Gemm": {"alpha": 0.5, "beta": 2.0, "transA": 1},
    "InstanceNormalization": {"epsilon": 0.5},
    "MaxPool": {"pads": [1, 0, 0, 1], "ceil_mode": 1, "strides": [2, 2], "dilations": [2, 1]},
    "Pad": {"mode": "reflect"},
    "ReduceMax": {"keepdims": 0},
    "ReduceMean": {"keepdims": 0},
}
EXAMPLE_SIZE = 3


def change_constant(graph, generator):
    tensor = generator.choice(graph.initializer)
    array = numpy_helper.to_array(tensor).copy()
    if array.dtype.kind == "f":
        first = array.flat[0]
        array = generator.choice([
            array * 1.01, -array, array * 0, array[None], array[None, None, None, None], array[..., None], array.T,
            np.array(first), np.full([8], first), np.full([3, 1], first), np.roll(array, 1),
        ])  # fmt: skip
    elif array.size > 1 and generator.random() < 0.5:
        i, j = generator.sample(range(array.size), 2)
        array.flat[[i, j]] = array.flat[[j, i]]
    else:
        array.flat[generator.randrange(array.size)] += generator.choice([-1, 1])
    tensor.CopyFrom(numpy_helper.from_array(np.asarray(array), tensor.name))


def change_operator(graph, generator):
    node = generator.choice(graph.node)
    node.op_type = generator.choice(next((r.split() for r in RELATIVES if node.op_type in r.split()), [node.op_type]))


def change_attribute(graph, generator):
    node = generator.choice(graph.node)
    values = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    if "perm" in values:
        generator.shuffle(values["perm"])
    elif "axis" in values:
        values["axis"] = generator.randint(-3, 3)
    else:
        values.update([generator.choice(list(ATTRIBUTES.get(node.op_type, {}).items()))])
    del node.attribute[:]
    node.attribute.extend(helper.make_attribute(*item) for item in values.items())


def swap_operands(graph, generator):
    operands = generator.choice(graph.node).input
    operands[-2], operands[-1] = operands[-1], operands[-2]


def read_another_value(graph, generator):
    place = generator.randrange(len(graph.node))
    earlier = [value.name for value in graph.input] + oracle.produced(graph.node[:place])
    operands = graph.node[place].input
    operands[generator.randrange(len(operands))] = generator.choice(earlier)


def add_output(graph, generator):
    inner = sorted(set(oracle.produced(graph.node)) - {output.name for output in graph.output})
    graph.output.extend(oracle.untyped([generator.choice(inner)]))


def add_reader(graph, generator):
    name = f"reader{len(graph.node)}"
    source = generator.choice(oracle.consumed(graph.node))
    graph.node.append(helper.make_node(generator.choice(["Neg", "Shape"]), [source], [name]))
    graph.output.extend(oracle.untyped([name]))


def insert_arithmetic(graph, generator):
    place = generator.randrange(len(graph.node))
    outputs = graph.node[place].output
    i, name = generator.randrange(len(outputs)), f"inserted{len(graph.node)}"
    shape = generator.choice([[], [], [1], [4], [8], [4, 1, 1], [3, 1], [2, 1, 1], [1, 1, 1, 1, 1]])
    sign = generator.choice([1, 1, -1])
    constant = sign * np.random.default_rng(generator.getrandbits(32)).uniform(0.5, 2, shape)
    graph.initializer.append(numpy_helper.from_array(np.asarray(constant, np.float32), f"{name}_constant"))
    operator = generator.choice(["Add", "Sub", "Mul", "Mul", "Div"])
    graph.node.insert(place + 1, helper.make_node(operator, [name, f"{name}_constant"], [outputs[i]]))
    outputs[i] = name


def change_input_dim(graph, generator):
    dim = generator.choice(generator.choice(graph.input).type.tensor_type.shape.dim)
    dim.Clear()
    if generator.random() < 0.5:
        dim.dim_value = generator.choice([1, 1, 4, 8])
    else:
        dim.dim_param = generator.choice(["n", "m", "free"])


def let_constant_be_fed(graph, generator):
    tensor = generator.choice([each for each in graph.initializer if each.data_type == onnx.TensorProto.FLOAT])
    graph.input.append(helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
    graph.initializer.remove(tensor)


CHANGES = [
    *[change_constant, change_attribute, insert_arithmetic] * 2,
    change_operator,
    swap_operands,
    read_another_value,
    add_output,
    add_reader,
    change_input_dim,
    let_constant_be_fed,
]


def example_of(model, generator):
    """Sizes at which the model runs, if a few tries find some."""
    for size in EXAMPLE_SIZE, *generator.sample([2, 4, 5, 8], 2):
        sizes = dict.fromkeys(oracle.input_symbols(model), size)
        [values] = oracle.observe_each(model, [sizes])
        if not isinstance(values, oracle.Failed):
            return sizes
    return None


def near_miss(seed):
    generator = random.Random(seed)
    model = model_of(FUSIONS[seed % len(FUSIONS)])
    sizes = example_of(model, generator)
    changes_left = generator.randint(1, 3)
    while changes_left:
        changed = onnx.ModelProto()
        changed.CopyFrom(model)
        try:
            generator.choice(CHANGES)(changed.graph, generator)
        except (IndexError, ValueError):  # The graph has nothing of that kind.
            continue
        if changed != model and (example := example_of(changed, generator)) is not None:
            model, sizes, changes_left = changed, example, changes_left - 1
    helper.set_model_props(model, {"example_sizes": json.dumps(sizes)})
    return model
