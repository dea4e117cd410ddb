"""Converts ONNX's conformance cases between opsets, and judges each result with onnx.checker and onnxruntime.

Run it to try every case: `python conversions.py [PATTERN]`.
"""

import collections
import re
import sys
import warnings

import numpy as np
import onnx
import onnxruntime
import slicewise
from onnx.backend.test.case import node
from oracle import parse

QUIET = 4
RANDOM = re.compile("bernoulli|training_dropout|random")


def run(model, feeds, optimize=False):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = QUIET
    options.intra_op_num_threads = 1
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {each.name: feeds[each.name] for each in session.get_inputs()})


def assert_close(found, expected, tolerance=1e-5):
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_close(*pair, tolerance)
    elif expected is None or expected.dtype.kind != "f":
        np.testing.assert_array_equal(found, expected, strict=True)
    else:
        tolerance = max(tolerance, 4 * np.finfo(expected.dtype).eps)
        np.testing.assert_allclose(found, expected, rtol=10 * tolerance, atol=tolerance, strict=True)


def feeds_for(model, size):
    """Random inputs, with this size for every named dim."""
    generator = np.random.default_rng(size)
    feeds = {}
    for each in model.graph.input:
        shape = [size if dim.dim_param else dim.dim_value for dim in each.type.tensor_type.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(each.type.tensor_type.elem_type)
        values = generator.uniform(-1, 1, shape) if dtype.kind == "f" else generator.integers(0, 2, shape)
        feeds[each.name] = np.asarray(values, dtype)
    return feeds


def graph(opset, inputs, body, outputs="", functions=""):
    """A model from the parts of its text. Without `outputs`, they are the tensors that nothing reads."""
    model = parse(f"g ({inputs}) => ({outputs}) {{ {body} }} {functions}", opset)
    for each in (model, *model.functions):
        del each.opset_import[1:3]
    return model if outputs else slicewise.infer(model)


def operators(model):
    return [each.op_type for each in model.graph.node]


def opset_of(model):
    return next((each.version for each in model.opset_import if not each.domain), 0)


def convert(model, opset, **options):
    converted = slicewise.simplify(model, opset=opset, **options)
    assert opset_of(converted) == opset
    onnx.checker.check_model(converted, full_check=True)
    return converted


def with_constant_operands(model, feeds):
    """Older opsets have attributes where the cases have inputs."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    for each in list(model.graph.input)[1:]:
        if isinstance(feeds[each.name], np.ndarray):
            model.graph.initializer.append(onnx.numpy_helper.from_array(feeds[each.name], each.name))
            model.graph.input.remove(each)
    model.ir_version = max(model.ir_version, 4)
    return model


def runnable_cases(pattern):
    """Each case that onnxruntime runs, with its inputs and with what it gives."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        cases = node.collect_testcases(None)
    for case in cases:
        if not re.search(pattern, case.name) or RANDOM.search(case.name) or not opset_of(case.model):
            continue
        values = [np.asarray(each) if isinstance(each, np.generic) else each for each in case.data_sets[0][0]]
        feeds = dict(zip((each.name for each in case.model.graph.input), values, strict=False))
        try:
            model = with_constant_operands(case.model, feeds)
            onnx.checker.check_model(model, full_check=True)
            expected = run(model, feeds)
        except Exception:
            continue
        yield case.name, model, feeds, expected


def round_trips(model, feeds, expected, opsets, newest=24):
    """Takes the model to each opset, and from there to `newest`. Returns the refusals by opset."""
    refusals = {}
    for opset in opsets:
        try:
            there = convert(model, opset, exact=True)
            assert_close(run(there, feeds), expected)
            if opset < newest:
                assert_close(run(convert(there, newest, exact=True), feeds), expected)
        except slicewise.InputError as error:
            refusals[opset] = str(error)
    return refusals


def main():
    counts = collections.Counter()
    for name, *case in runnable_cases(sys.argv[1] if len(sys.argv) > 1 else "^(?!.*expanded)"):
        for opset in (7, 10, 12, 17, 28):
            try:
                refusals = round_trips(*case, [opset])
            except Exception as error:
                counts["broken"] += 1
                print("BROKEN", name, opset, " ".join(str(error).split())[:300], flush=True)
                continue
            counts["refused" if refusals else "converted"] += 1
            for why in refusals.values():
                print("refused", name, why)
    print(dict(counts))


if __name__ == "__main__":
    main()
