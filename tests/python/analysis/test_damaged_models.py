"""Damages valid models one node at a time. onnxruntime and onnx.checker say what `check` must answer.

For a longer run:
PYTHONPATH=tests/python/support python tests/python/analysis/test_damaged_models.py --count 5000 --seed 1
"""

import argparse
import collections
import random

import numpy as np
import onnx
import operator_rows
import oracle
import slicewise as sw
from onnx import AttributeProto, TensorProto, helper, numpy_helper

TYPES = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE, TensorProto.INT64, TensorProto.INT32)
TYPES += (TensorProto.UINT8, TensorProto.INT8, TensorProto.BOOL)
OPSETS = range(7, 27)
LEAST_CAUGHT = 0.98


def change_type(model, node, generator):
    if not any(node.input):
        return None
    index = generator.choice([i for i, name in enumerate(node.input) if name])
    to = generator.choice(TYPES)
    cast = helper.make_node("Cast", [node.input[index]], ["damaged"], to=to)
    position = list(model.graph.node).index(node)
    node.input[index] = "damaged"
    model.graph.node.insert(position, cast)
    return f"input {index} as {TensorProto.DataType.Name(to)}"


def change_attribute(model, node, generator):
    how = generator.choice(["unknown", "missing", "type", "value", "value"]) if node.attribute else "unknown"
    if how == "unknown":
        node.attribute.append(helper.make_attribute(generator.choice(["axis", "axes", "alpha", "mode"]), 1))
        return f"a new {node.attribute[-1].name}"
    attribute = generator.choice(node.attribute)
    name = attribute.name
    if how == "missing":
        node.attribute.remove(attribute)
    elif how == "type":
        attribute.CopyFrom(helper.make_attribute(name, 1.0 if attribute.type == AttributeProto.INT else 1))
    elif attribute.type == AttributeProto.INT:
        attribute.i = generator.choice([-9, -1, 0, attribute.i + 1, 9])
    elif attribute.type == AttributeProto.STRING:
        attribute.s = b"other"
    elif attribute.type == AttributeProto.INTS and generator.random() < 0.5:
        attribute.ints.append(1)
    elif attribute.type == AttributeProto.INTS:
        attribute.ints[generator.randrange(len(attribute.ints))] = generator.choice([-9, -1, 0, 9])
    else:
        return None
    return f"{how} of {name}"


def change_weight(model, node, generator):
    weights = [tensor for tensor in model.graph.initializer if tensor.name in node.input]
    if not weights:
        return None
    weight = generator.choice(weights)
    array = numpy_helper.to_array(weight)
    shape = list(array.shape)
    if shape and generator.random() < 0.7:
        axis = generator.randrange(len(shape))
        shape[axis] = max(shape[axis] + generator.choice([-1, 1]), 1)
    else:
        shape.insert(generator.randint(0, len(shape)), generator.choice([1, 2]))
    index = list(node.input).index(weight.name)
    node.input[index] = "damaged"
    model.graph.initializer.append(numpy_helper.from_array(np.resize(array, shape), "damaged"))
    return f"input {index} of shape {shape}"


def change_opset(model, node, generator):
    model.opset_import[0].version = generator.choice(OPSETS)
    return f"opset {model.opset_import[0].version}"


DAMAGES = (change_type, change_attribute, change_weight, change_opset)


def working_sizes(model):
    """Sizes at which onnxruntime runs the model, or None."""
    session = oracle.load(model)
    symbols = oracle.input_symbols(model)
    for size in (4, 6, 3, 2, 8, 1):
        sizes = dict.fromkeys(symbols, size)
        try:
            oracle.run(session, oracle.feeds(model, sizes))
        except Exception:
            continue
        return sizes
    return None


def valid_models():
    rows = oracle.table("".join(operator_rows.FAMILIES) + operator_rows.MACHINE_LEARNING)
    models = [row.values[0] for row in rows]
    found = oracle.isolated(working_sizes, models, seconds=30)
    return [(model, sizes) for model, sizes in zip(models, found, strict=True) if isinstance(sizes, dict)]


def damaged_models(count, seed):
    generator = random.Random(seed)
    bases = valid_models()
    cases = []
    while len(cases) < count:
        base, sizes = generator.choice(bases)
        model = onnx.ModelProto()
        model.CopyFrom(base)
        node = generator.choice(model.graph.node)
        what = generator.choice(DAMAGES)(model, node, generator)
        if what:
            cases.append((model, sizes, f"{model.graph.name}: {node.op_type}, {what}"))
    return cases


def checker_accepts(model):
    declared = onnx.shape_inference.infer_shapes(model)
    try:
        onnx.checker.check_model(declared, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def truth(case):
    model, sizes, _ = case
    try:
        oracle.observe(model, oracle.feeds(model, sizes))
    except Exception as error:
        # A node that passes its schema, but that the CPU provider has no kernel for, may run on another provider.
        lacks_kernel = "NOT_IMPLEMENTED" in str(error)
        return ("no kernel" if lacks_kernel else "refused"), str(error)
    return ("valid" if checker_accepts(model) else "only runs"), ""


def judge(count, seed):
    """How many cases had each outcome, the refusals that `check` missed, and what it reported falsely."""
    cases = damaged_models(count, seed)
    tally, missed, false = collections.Counter(), [], []
    for (model, sizes, what), result in zip(cases, oracle.isolated(truth, cases, seconds=30), strict=True):
        outcome, error = ("crashed", "") if isinstance(result, oracle.Failed) else result
        tally[outcome] += 1
        # A hazard is a true statement about a model that runs.
        faults = [fault for fault in sw.check(model, set=sizes).faults if fault.kind != "hazard"]
        if outcome == "refused" and not faults:
            missed.append(f"{what}: {' '.join(error.split())[-150:]}")
        if outcome == "valid" and faults:
            false.append(f"{what}: {faults[0].message}")
        if outcome == "only runs":
            try:
                sw.analyze(model, set=sizes)
            except sw.ModelError as refusal:
                false.append(f"{what}: infer says {refusal}")
    return tally, missed, false


def test_check_reports_what_onnxruntime_refuses_and_nothing_valid():
    tally, missed, false = judge(count=1000, seed=0)
    assert tally["refused"] > 300
    assert tally["valid"] > 100
    assert not false
    assert len(missed) <= (1 - LEAST_CAUGHT) * tally["refused"], "\n".join(missed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    tally, missed, false = judge(arguments.count, arguments.seed)
    for heading, lines in ("missed", missed), ("false", false):
        for line in sorted(set(lines)):
            print(heading, line)
    caught = 1 - len(missed) / tally["refused"]
    print(f"{dict(tally)}; {caught:.1%} of the refused are reported, and {len(false)} falsely")
    return int(caught < LEAST_CAUGHT or bool(false))


if __name__ == "__main__":
    raise SystemExit(main())
