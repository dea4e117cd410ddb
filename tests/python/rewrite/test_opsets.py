"""Conversion between opsets gives a valid model with the same results, or names the node that has no spelling."""

import numpy as np
import onnx
import pytest
import slicewise
from conversions import assert_close, convert, feeds_for, graph, operators, round_trips, run, runnable_cases

# A few cases of each operator that has a step. `python conversions.py` tries them all.
CASES = (
    "^(?!.*expanded)test_(softmax_axis_[01]|hardmax_axis_1|split_.*(uneven|zero)|reduce_(sum|l1)_.*(keepdims_ex|noop)"
    "|clip_example|constant_pad|resize_upsample_s.*nearest_axes|top_k$|slice_neg|gridsample_bicubic$|dft_axis|roialign"
    "|layer_normalization_3d|rms_normalization_2d|gelu|mish|hardswish|swish|celu$|triu|shape_start|group_norm"
    "|greater_equal_bcast|castlike_FLOAT_to_DOUBLE|gemm_default_no|scatter_elements_with_axis|dropout_default$)"
)


def test_conformance_cases():
    converted = 0
    for name, *case in runnable_cases(CASES):
        refusals = round_trips(*case, [9, 12, 17, 28])
        assert 17 not in refusals, name
        converted += 4 - len(refusals)
    assert converted > 250


IMAGE = "float[n, 2, 5, 6] x"
OLD = [
    (11, "float[n, m, k] x", "y = Softmax(x)"),
    (11, "float[n, 4, 1, 1] x", "y = LogSoftmax(x)"),
    (11, "float[2, 3, 4] x", "y = Hardmax<axis = 0>(x)"),
    (11, "float[n, 3] x", "t = Concat<axis = 0>(x, x) y, z = Split(t)"),
    (9, IMAGE, 'y = Upsample<mode = "linear">(x, "[1., 1., 2., 1.5]")'),
    (7, IMAGE, "y = Upsample<scales = [1., 1., 2., 1.5]>(x)"),
    (10, IMAGE, 'y = Resize(x, "[1., 1., 0.7, 0.6]")'),
    (10, IMAGE, 'y = Resize(x, "[1., 1., 1.7, 0.6]")'),
    (10, IMAGE, 'y = Resize<mode = "linear">(x, "[1., 1., 1.7, 0.6]")'),
    (
        11,
        IMAGE,
        (
            'y = Resize<coordinate_transformation_mode = "tf_half_pixel_for_nn", nearest_mode = "floor">'
            '(x, "ones(0)", "[1., 1., 1.7, 0.6]")'
        ),
    ),
    (9, IMAGE, "y = Pad<pads = [0, 0, 1, 2, 0, 0, 3, 0], value = 1.5>(x)"),
    (9, "float16[n, 3] x", "y = Clip<max = 0.5>(x)"),
    (9, IMAGE, "y = Slice<starts = [1], ends = [-1], axes = [3]>(x) v, i = TopK<k = 2>(x)"),
    (9, "float[1, 2, 5, 6] x", 'y = Scatter<axis = 1>(x, "[[[[1]]]]", "[[[[7.]]]]")'),
    (7, IMAGE, 'w = Abs("noise(1, 2, 5, 6)") y = BatchNormalization<spatial = 0>(x, w, w, w, w)'),
    (7, "float[2, 2, 5, 6] x", "y = MeanVarianceNormalization<across_channels = 1>(x)"),
    (9, IMAGE, "y = Affine<alpha = 2., beta = 1.>(x)"),
    (9, IMAGE, "y = ImageScaler<scale = 2., bias = [1., 2.]>(x)"),
    (9, IMAGE, "y = Crop<border = [1, 2, 0, 1]>(x)"),
    (9, IMAGE, "y = ScaledTanh<alpha = 2., beta = 3.>(x) z = ParametricSoftplus<alpha = 2., beta = 3.>(x)"),
    (9, IMAGE, 'y = DynamicSlice(x, "[1]", "[3]", "[2]")'),
    (11, "float[2, 2, 5, 6] x", "y = GlobalLpPool<p = 3>(x) z = GlobalLpPool(x)"),
    (11, IMAGE, "y = AveragePool<kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1, count_include_pad = 1>(x)"),
    (17, "float[2, 8, 4, 1] x", "y = DFT(x)"),
    (
        8,
        "float[1, 2] s, float[1, 3, 2] x",
        """y, z = Scan<num_scan_inputs = 1, directions = [1],
           body = b (float[2] a, float[2] c) => (float[2] d, float[2] e) { d = Add(a, c) e = Neg(d) }>("", s, x)""",
    ),
    (
        11,
        "float[n, 3, 2] x, bool c",
        """y = If(c) <then_branch = t () => (float[n, 3, 2] a) { a = Softmax(x) },
           else_branch = e () => (float[n, 3, 2] b) { m = ReduceSum<axes = [1]>(x) b = Add(x, m) }>""",
    ),
]


@pytest.mark.parametrize(("opset", "inputs", "body"), OLD, ids=[row[2][:40] for row in OLD])
def test_older_spellings(opset, inputs, body):
    model = graph(opset, inputs, body)
    converted = convert(model, 24)
    for size in (0, 1, 3):
        feeds = feeds_for(model, size)
        assert_close(run(converted, feeds, optimize=True), run(model, feeds))


def test_legacy_broadcasting():
    body = """t = Add<broadcast = 1, axis = 1>(x, "[1., 2.]") u = Mul<broadcast = 1, axis = 2>(t, "ones(5)")
              y = PRelu(u, "[0., 0.]")"""
    model = graph(6, IMAGE, body, "float[n, 2, 5, 6] y")
    feeds = feeds_for(model, 3)
    assert_close(run(convert(model, 13), feeds), [np.maximum(feeds["x"] + np.float32([[[1]], [[2]]]), 0)])


def test_scales_of_groups_become_those_of_channels():
    body = 'y = GroupNormalization<num_groups = 2>(x, "[2., 3.]", "[0., 1.]")'
    model = graph(18, "float[n, 4, 3] x", body, "float[n, 4, 3] y")
    feeds = feeds_for(model, 2)
    for opset in (11, 21):
        assert_close(run(convert(model, opset), feeds), run(model, feeds))


@pytest.mark.parametrize(("opset", "kept"), [(24, []), (12, ["Plain", "Reduce", "Outer"])])
def test_functions_stay_unless_a_caller_gives_what_changes(opset, kept):
    functions = """
        Plain (a) => (b) { t = Unsqueeze<axes = [0]>(a) b = Softmax<axis = 1>(t) }
        Reduce <over> (a) => (b) { b = ReduceSum<axes: ints = @over>(a) }
        Outer (a) => (b) { t = local.Reduce<over = [0]>(a) b = local.Plain(t) }"""
    body = "p = local.Plain(x) y = local.Reduce<over = [1]>(p) z = local.Outer(x)"
    model = graph(11, "float[2, 3] x", body, "float[1, 1, 3] y, float[1, 1, 3] z", functions)
    converted = convert(model, opset)
    assert [function.name for function in converted.functions] == kept
    assert_close(run(converted, feeds_for(model, 1)), run(model, feeds_for(model, 1)))


def test_a_function_is_converted_with_what_its_calls_show():
    functions = """F <over> (a) => (b) {
        t = Unsqueeze<axes = [0]>(a) s = Softmax(t) b, i = TopK<axis: int = @over, k = 1>(s) }"""
    body = "y = local.F<over = 1>(x) z = local.F<over = 2>(w)"
    model = graph(9, "float[2, 3] x, float[4, 5] w", body, "float[1, 1, 3] y, float[1, 4, 1] z", functions)
    converted = convert(model, 24)
    assert operators(converted) == ["F", "F"]
    assert_close(run(converted, feeds_for(model, 1)), run(model, feeds_for(model, 1)))


@pytest.mark.parametrize(("opset", "version", "inputs"), [(8, 3, ["x", "w"]), (9, 4, ["x"]), (13, 7, ["x"])])
def test_ir_version_rises_with_the_opset(opset, version, inputs):
    model = graph(7, "float[2] x, float[2] w = {1., 2.}", "y = Add(x, w)", "float[2] y")
    model.ir_version = 3
    converted = convert(model, opset)
    assert (converted.ir_version, [each.name for each in converted.graph.input]) == (version, inputs)


def test_ir_version_falls_with_the_opset():
    assert convert(graph(21, "float[2] x", "y = Relu(x)"), 11).ir_version == 6


def test_nodes_that_vanish_need_no_spelling():
    model = graph(21, "float[3] x", 'i = Range("0", "3", "1") r = Cast<to = 1>(i) y = Add(x, r)')
    assert operators(convert(model, 7)) == ["Add"]


def test_fusions_stay_within_the_target():
    model = graph(21, "float[n, 4] x", 't = LayerNormalization(x, "noise(1, 4)") y = Gelu(t)')
    assert not {"LayerNormalization", "Gelu"} & set(operators(convert(model, 16)))


@pytest.mark.parametrize(
    ("opset", "target", "inputs", "body", "why"),
    [
        (21, 11, "float[2, 2] x", 'y = Einsum<equation = "ii->i">(x)', "there is no Einsum there"),
        (21, 13, "int32[2] x", "y = Relu(x)", "its 'X' cannot be int32 there"),
        (21, 12, "float[2, 2] x, int64[1] a", "y = ReduceSum(x, a)", "its input 'axes' is not a constant"),
        (21, 13, "float[n] x, int64[2] s", "y = Reshape<allowzero = 1>(x, s)", "may be 0"),
        (21, 8, "float[2, 2] x", "y = Trilu(x)", "its spelling needs Range"),
        (11, 13, "float[n, m, k] x", "y = Softmax(x)", "needs opset 14"),
        (21, 22, "float[2] x", "y = RandomNormalLike(x)", "no kernel"),
        (13, 21, "int8[2, 2] x", 'd = DequantizeLinear(x, "0.5", "int8(0)") y = Transpose(d)', "optimiser"),
        (22, 21, "float[1, 1, 2] x", "y = MaxPool<kernel_shape = [1], strides = [2], ceil_mode = 1>(x)", "window"),
    ],
)
def test_refusals_name_the_node_and_write_nothing(opset, target, inputs, body, why, tmp_path):
    with pytest.raises(slicewise.InputError, match=rf"\w+ 'y' cannot be converted to opset {target}: .*{why}"):
        slicewise.simplify(graph(opset, inputs, body), tmp_path / "out.onnx", opset=target)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("opset", [6, 1000])
def test_unknown_opsets(opset):
    with pytest.raises(slicewise.InputError, match=f"there is no conversion to opset {opset}"):
        slicewise.simplify(graph(21, "float[2] x", "y = Relu(x)"), opset=opset)


def test_the_newest_opset():
    model = graph(17, "int64 n", "y = HammingWindow(n)")
    newest = convert(model, onnx.defs.onnx_opset_version())
    assert {each.name: each.f for each in newest.graph.node[0].attribute}["alpha"] == np.float32(25 / 46)
    assert not convert(newest, 17).graph.node[0].attribute
