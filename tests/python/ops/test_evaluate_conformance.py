"""The constant evaluator against ONNX's own node tests, with every input made an initializer."""

import collections
import functools
import importlib
import warnings

import numpy as np
import onnx
import pytest
import slicewise
from onnx import numpy_helper
from onnx.backend.test.case import node as node_cases

# The modules of onnx.backend.test.case.node. Importing one generates its cases.
MODULES = """
    abs acos acosh add and_ argmax argmin asin asinh atan atanh bitshift bitwiseand bitwisenot bitwiseor bitwisexor
    cast castlike ceil celu clip concat constantofshape conv cos cosh cumsum depthtospace div einsum elu equal erf exp
    expand eyelike flatten floor gather gatherelements gathernd gelu gemm greater greater_or_equal hardsigmoid
    hardswish isinf isnan layernormalization leakyrelu less less_or_equal log logsoftmax lpnormalization matmul max
    mean min mish mod mul neg nonzero not_ onehot or_ pad pow prelu rangeop reciprocal reduce_log_sum reducel1
    reducel2 reducemax reducemean reducemin reduceprod reducesum reducesumsquare relu reshape resize rmsnormalization
    round scatter scatterelements scatternd selu sigmoid sign sin sinh slice softmax softplus softsign spacetodepth
    split sqrt squeeze sub sum swish tan tanh tile transpose trilu unsqueeze upsample where xor
"""


@functools.cache
def cases_of(module):
    known = len(node_cases._NodeTestCases)
    with warnings.catch_warnings(action="ignore"):
        importlib.import_module(f"{node_cases.__name__}.{module}")
    return [case for case in node_cases._NodeTestCases[known:] if "_expanded" not in case.name]


def as_tensor(value, name=""):
    if not isinstance(value, onnx.TensorProto):
        return numpy_helper.from_array(np.asarray(value), name)
    tensor = onnx.TensorProto()
    tensor.CopyFrom(value)
    tensor.name = name
    return tensor


def with_constant_inputs(case):
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    model.ir_version = max(model.ir_version, 4)
    names = [value.name for value in model.graph.input]
    model.graph.initializer.extend(map(as_tensor, case.data_sets[0][0], names))
    del model.graph.input[:]
    return model


def folded_outputs(model):
    """None unless every output is a constant."""
    graph = slicewise.simplify(model, fold_limit=1 << 20).graph
    values = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type not in ("Constant", "Identity"):
            return None
        values[node.output[0]] = values[node.input[0]] if node.input else node.attribute[0].t
    return [numpy_helper.to_array(values[output.name]) for output in graph.output]


def assert_agrees(case, found):
    for actual, stated in zip(found, case.data_sets[0][1], strict=True):
        expected = numpy_helper.to_array(as_tensor(stated))
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), case.name
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(actual, expected, rtol=case.rtol, atol=max(case.atol, 1e-6), err_msg=case.name)
        else:
            assert actual.tobytes() == expected.tobytes(), case.name


@pytest.mark.parametrize("module", MODULES.split())
def test_what_is_folded_agrees(module):
    folded = collections.Counter()
    for case in cases_of(module):
        found = folded_outputs(with_constant_inputs(case))
        folded[found is not None] += 1
        if found is None:
            print("declined:", case.name)
        else:
            assert_agrees(case, found)
    assert folded[True] > 0
