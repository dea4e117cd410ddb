"""With a freed batch, each item gets what the original gives for it alone. Otherwise the model is refused."""

import numpy as np
import onnx
import oracle
import pytest
import slicewise
from batched_items import check_items, examine
from files import assert_refused, run, shapes, write
from oracle import parse


def declared(text, opset=21):
    """A model whose outputs have types and shapes, as an exporter's do."""
    return slicewise.infer(parse(text, opset))


def rows(text):
    return [pytest.param(row.values[0], id=row.id) for row in oracle.table(text)]


def operators(model):
    return [node.op_type for node in model.graph.node]


MAPPED = """
elementwise (float[1, 3] x, float[1] s) { y = Add (x, s)  z = Mul (y, "noise(0, 2, 1, 3)") }
first_input (float[1, 3] x) { y = Clip (x, "0.0", "1.0") }
prelu (float[1, 2, 3] x) { y = PRelu (x, "noise(0, 2, 1)") }
quantized_binary (uint8[1, 3] x)
    { y = com.microsoft.QLinearAdd (x, "0.5", "uint8(0)", "uint8([1, 2, 3])", "0.5", "uint8(0)", "0.25", "uint8(0)") }
quantization (float[1, 2, 3] x) { y = QuantizeLinear <axis = 1> (x, "[0.5, 0.25]", "uint8([3, 7])") }
blocked_quantization (float[1, 4] x) { y = QuantizeLinear <block_size = 4> (x, "[[0.5]]", "uint8([[3]])") }
reduction (float[1, 2, 3] x) { y = ReduceSum <keepdims = 0> (x, "[0, 2]")  z = ReduceMax (x) }
arg_extreme (float[1, 4] x) { v = Squeeze (x)  y = ArgMax (v) }
along_axis (float[1, 4] x) { v = Squeeze (x)  y, i = TopK (v, "[2]") }
softmax (float[1, 4] x) { y = Softmax <axis = 0> (x) }
old_softmax @11 (float[1, 2, 3] x) { y = Softmax <axis = 0> (x) }
running_total (float[1, 4] x) { v = Squeeze (x)  y = CumSum (v, "0") }
matmul (float[1, 2, 3] x) { m = Squeeze (x)  t = Transpose (m)  y = MatMul (m, t) }
dot (float[1, 3] x) { v = Squeeze (x)  y = MatMul (v, v) }
determinant (float[1, 2, 2] x) { m = Squeeze (x)  y = Det (m) }
matmul_integer (uint8[1, 3] x) { y = MatMulInteger (x, "uint8(ones(3, 2))") }
quantized_matmul (uint8[1, 3] x)
    { y = QLinearMatMul (x, "0.5", "uint8(0)", "uint8(ones(3, 2))", "0.5", "uint8(0)", "0.25", "uint8(0)") }
rows (float[1, 2, 3] x) { y = com.microsoft.BiasGelu (x, "noise(0, 3)") }
gemm (float[1, 3] x) { y = Gemm <transB = 1> (x, "noise(0, 2, 3)", "noise(1, 1, 2)") }
gemm_of_items (float[1, 3] x) { y = Gemm <transA = 1> (x, x) }
quantized_gemm (uint8[1, 3] x) { y = com.microsoft.QGemm (x, "0.5", "uint8(0)", "uint8(ones(3, 2))", "0.5", "uint8(0)") }
einsum (float[1, 2, 3] x) { y = Einsum <equation = "bij,bkj->bik"> (x, x) }
einsum_without_arrow (float[1, 2, 3] x) { y = Einsum <equation = "zij,ja"> (x, "noise(0, 3, 4)") }
transpose (float[1, 2, 3] x) { y = Transpose (x) }
expand (float[1, 3] x) { y = Expand (x, "[2, 4, 3]") }
tile (float[1, 3] x) { y = Tile (x, "[2, 2]") }
slice (float[1, 6] x) { y = Slice (x, "[0, 1]", "[1, 5]") }
split (float[1, 6] x) { v = Squeeze (x)  a, b = Split (v, "[2, 4]") }
concat (float[1, 3] x) { y = Concat <axis = 0> (x, "noise(0, 2, 3)") }
quantized_concat (uint8[1, 3] x)
    { y = com.microsoft.QLinearConcat <axis = 1> ("0.25", "uint8(0)", x, "0.5", "uint8(0)", x, "1.0", "uint8(0)") }
pad (float[1, 3] x) { y = Pad (x, "[1, 0, 0, 2]") }
gather (int64[1, 2] i) { y = Gather ("noise(0, 3, 4)", i) }
gather_from_item (float[1, 4] x, int64[1] i) { back = Sub (i, "1")  y = Gather <axis = 1> (x, back) }
along_elements (float[1, 4] x, int64[1, 2] i) { y = GatherElements <axis = 1> (x, i) }
gather_nd (float[1, 4] x) { y = GatherND (x, "[[0, 3], [0, 1]]") }
scatter_nd (float[1, 4] x) { y = ScatterND (x, "[[0, 3]]", "[7.0]") }
one_hot (int64[1] i) { y = OneHot <axis = 0> (i, "3", "[0.0, 1.0]") }
trilu (float[1, 3, 3] x) { m = Squeeze (x)  y = Trilu (m) }
reverse_sequence (float[1, 3] x) { y = ReverseSequence <batch_axis = 0, time_axis = 1> (x, "[2]") }
block_move (float[1, 4, 2, 2] x) { y = DepthToSpace <blocksize = 2> (x)  z = SpaceToDepth <blocksize = 2> (x) }
resize (float[1, 2, 2, 2] x) { y = Resize <mode = "linear"> (x, , , "[1, 2, 3, 5]") }
conv (float[1, 2, 5] x) { y = Conv (x, "noise(0, 3, 2, 2)") }
conv_with_filters_of_the_item (float[1, 2, 2] w) { y = Conv ("noise(0, 3, 2, 5)", w) }
conv_integer (uint8[1, 2, 3, 3] x) { y = ConvInteger (x, "uint8(ones(3, 2, 2, 2))") }
fused_conv (float[1, 2, 3, 3] x) { y = com.microsoft.FusedConv <activation = "Relu"> (x, "noise(0, 3, 2, 2, 2)") }
quantized_conv (uint8[1, 2, 3, 3] x)
    { y = QLinearConv (x, "0.5", "uint8(0)", "uint8(ones(3, 2, 2, 2))", "0.5", "uint8(0)", "0.25", "uint8(0)") }
conv_transpose (float[1, 2, 3] x) { y = ConvTranspose <strides = [2]> (x, "noise(0, 2, 3, 2)") }
deformable_conv (float[1, 1, 3, 3] x, float[1, 8, 2, 2] offsets) { y = DeformConv (x, "noise(0, 1, 1, 2, 2)", offsets) }
pool (float[1, 2, 5] x) { y = MaxPool <kernel_shape = [2]> (x) }
by_channel (float[1, 2, 5] x) { y = GlobalAveragePool (x) }
by_item (float[1, 4, 4] x) { y = Col2Im (x, "[3, 3]", "[2, 2]") }
short_time_fourier_transform (float[1, 8, 1] x) { y = STFT (x, "2", , "4") }
fourier_transform (float[1, 4, 1] x) { y = DFT (x) }
batch_normalization (float[1, 2, 3] x) { y = BatchNormalization (x, "[1.0, 2]", "[0.0, 1]", "[1.0, 0]", "[2.0, 3]") }
instance_normalization (float[1, 2, 3] x) { y = InstanceNormalization (x, "[1.0, 2]", "[0.0, 1]") }
mean_variance_normalization (float[1, 2, 3, 3] x) { y = MeanVarianceNormalization (x) }
across_channels (float[1, 3, 2, 2] x) { y = LRN <size = 3> (x) }
layer_normalization (float[1, 4] x) { y = LayerNormalization <axis = 0> (x, "noise(0, 1, 4)") }
skip_normalization (float[1, 2, 4] x) { y = com.microsoft.SkipLayerNormalization (x, "noise(0, 1, 2, 4)", "noise(1, 4)") }
embedding (int32[1, 2] ids)
    { y, n = com.microsoft.EmbedLayerNormalization (ids, , "noise(0, 3, 4)", "noise(1, 2, 4)", , "noise(2, 4)", "noise(3, 4)") }
grid_sample (float[1, 2, 3, 3] x) { y = GridSample (x, "noise(0, 1, 2, 2, 2)") }
recurrent (float[1, 3, 2] x) {
    t = Transpose <perm = [1, 0, 2]> (x)
    y, h = GRU <hidden_size = 2> (t, "noise(0, 1, 6, 2)", "noise(1, 1, 6, 2)", , , "noise(2, 1, 1, 2)") }
attention @23 (float[1, 2, 3, 4] x) { y = Attention (x, x, x, "noise(0, 3, 3)") }
projected_attention (float[1, 3, 4] x) { y = com.microsoft.Attention <num_heads = 2> (x, "noise(0, 4, 12)", "noise(1, 12)") }
multi_head_attention (float[1, 3, 4] x) { y = com.microsoft.MultiHeadAttention <num_heads = 2> (x, x, "noise(0, 1, 3, 4)") }
rotary_embedding @23 (float[1, 2, 3, 4] x) { y = RotaryEmbedding (x, "noise(0, 3, 2)", "noise(1, 3, 2)", "[[0, 1, 2]]") }
merged_with_heads (float[1, 3, 4] x) {
    heads = Reshape (x, "[1, 3, 2, 2]")  t = Transpose <perm = [0, 2, 1, 3]> (heads)  m = Reshape (t, "[2, 3, 2]")
    s = Softmax (m)  y = Reshape (s, "[1, 12]") }
one_that_is_not_the_batch (float[1, 1, 4] x) { v = Reshape (x, "[4, 1]")  y = Sub (v, x) }
size_of_an_item (float[1, 3] x) { n = Size (x)  f = Cast <to = 1> (n)  y = Div (x, f) }
"""

CONTROL_FLOW = """
loop (float[1, 3] x) {
    y, steps = Loop ("3", "True", x) <body = body (int64 i, bool go, float[1, 3] a) => (bool on, float[1, 3] b, float[] s) {
        on = Identity (go)  b = Add (a, x)  s = ReduceSum <keepdims = 0> (b) }> }
loop_from_a_constant (float[1, 3] x) {
    y = Loop ("3", "True", "ones(1, 3)") <body = body (int64 i, bool go, float[1, 3] a) => (bool on, float[1, 3] b) {
        on = Identity (go)  b = Mul (a, x) }> }
branch (float[1, 3] x, bool flag) {
    y = If (flag) <then_branch = a () => (float[1, 3] p) { p = Softmax <axis = 0> (x) },
                   else_branch = b () => (float[1, 3] q) { q = Neg ("ones(1, 3)") }> }
"""

# In each, the node that makes `y` stands in the way.
UNBATCHABLE = """
non_max_suppression (float[1, 5, 4] boxes, float[1, 1, 5] scores) { y = NonMaxSuppression (boxes, scores, "[3]", "[0.5]") }
non_zero_at_an_old_opset @11 (float[1, 5] x) { y = NonZero (x) }
regular_after_ragged (float[1, 5] x) { y = NonZero (x)  z = ReduceSum (y) }
one_scale_for_the_item (float[1, 5] x) { y, scale, zero = DynamicQuantizeLinear (x) }
indices_of_a_pool (float[1, 2, 5] x) { y, i = MaxPool <kernel_shape = [2]> (x) }
branch_for_each_item (float[1] x) {
    flag = Greater (x, "0.0")
    y = If (flag) <then_branch = a () => (float[1] p) { p = Exp (x) }, else_branch = b () => (float[1] q) { q = Neg (x) }> }
"""

INDEPENDENT = """
flattened (float[2, 3, 2] x) { m = Reshape (x, "[6, 2]")  s = Softmax (m)  y = Reshape (s, "[2, 6]") }
repeated_constant (float[2, 3] x) { y = Concat <axis = 1> (x, "[[1.0, 2], [1, 2]]") }
expanded_token (float[2, 3] x) { token = Expand ("[[1.0, 2]]", "[2, 2]")  y = Concat <axis = 1> (token, x) }
moved_to_the_last_axis (float[2, 3] x) { m = ReduceMax <keepdims = 0> (x, "[1]")  y = Flatten <axis = 0> (m) }
two_passes_in_one (float[2, 3] x) {
    n = Neg (x)  both = Concat <axis = 0> (x, n)  s = Softmax (both)  a, b = Split (s, "[2, 2]")  y = Sub (a, b) }
tiled (float[2, 3] x) { t = Tile (x, "[3, 2]")  m = Reshape (t, "[3, 2, 6]")  y = ReduceSum (m, "[0]") }
times_a_vector (float[2, 3] x) { y = MatMul (x, "noise(0, 3)") }
"""

MIXING = """
softmax (float[2, 3] x) { y = Softmax <axis = 0> (x) }
pairs (float[2, 3] x) { t = Transpose (x)  y = MatMul (x, t) }
first_item (float[2, 3] x) { y = Slice (x, "[0]", "[1]", "[0]") }
constant_for_each_place (float[2, 2] x) { y = Add (x, "[[1.0, 2], [3, 4]]") }
reshaped_across_items (float[2, 3] x) { y = Reshape (x, "[3, 2]") }
"""


@pytest.mark.parametrize("model", rows(MAPPED))
def test_an_operator_is_batched_without_a_loop(model):
    assert "Loop" not in operators(check_items(slicewise.infer(model)))


@pytest.mark.parametrize("model", rows(CONTROL_FLOW))
def test_control_flow_that_all_items_share_runs_once(model):
    check_items(slicewise.infer(model))


@pytest.mark.parametrize("model", rows(UNBATCHABLE))
def test_what_cannot_be_batched_is_refused_or_looped(model):
    with pytest.raises(slicewise.ModelError, match=r"\Wy\W.* cannot be batched: .*--loop"):
        slicewise.make_dynamic(model)
    assert operators(check_items(slicewise.infer(model), loop=True)).count("Loop") == 1


def test_an_expand_to_nothing_is_not_moved_into_a_loop():
    model = declared('g (float[1, 3] x) => () { y = Expand (x, "[0, 3]") }')
    with pytest.raises(slicewise.ModelError, match="Expand .* empty tensor"):
        slicewise.make_dynamic(model, loop=True)


def test_only_the_part_in_the_way_is_looped():
    model = declared(
        "g (float[1, 5] x) => () { e = Exp (x)  q, scale, zero = DynamicQuantizeLinear (e)  y = Sin (scale) }"
    )
    assert {"Exp", "Loop", "Sin"} <= set(operators(check_items(model, loop=True)))


@pytest.mark.parametrize("model", rows(INDEPENDENT))
def test_independent_items_are_freed(model):
    check_items(slicewise.infer(model), count=2)


@pytest.mark.parametrize("model", rows(MIXING))
def test_items_that_mix_are_refused(model):
    with pytest.raises(slicewise.ModelError, match=r"exported with 2 items, and .*\Wy\W.* mix"):
        slicewise.make_dynamic(model, loop=True)


def test_an_output_without_items_must_be_called_shared():
    model = declared('g (float[2, 3] x) => () { y = Relu (x)  anchors = Neg ("noise(0, 2, 4)") }')
    with pytest.raises(slicewise.ModelError, match="--batch-axis anchors:none"):
        slicewise.make_dynamic(model)
    freed = shapes(slicewise.make_dynamic(model, batch_axes={"anchors": None}))
    assert (freed["y"], freed["anchors"]) == (["batch", 3], [2, 4])


def test_other_dims_stay_free():
    model = declared('g (float[1, n, 4] x) => () { m = Reshape (x, "[2, -1]")  y = Softmax <axis = 0> (m) }')
    check_items(model, points=[{"n": 1}, {"n": 3}])


@pytest.mark.parametrize("axis", [1, -1, np.int64(1), np.int32(-1), np.uint8(1)], ids=repr)
def test_the_batch_may_have_another_axis_or_none(axis):
    model = declared("g (float[3, 1] x, float[2, 3] w) => () { y = MatMul (w, x) }")
    freed = shapes(check_items(model, {"x": axis, "w": None}))
    assert (freed["x"], freed["w"], freed["y"]) == ([3, "batch"], [2, 3], [2, "batch"])


def test_an_output_gets_its_batch_where_asked():
    model = declared("g (float[1, 3] x) => () { m = ReduceMax (x)  y = Identity (m) }")
    assert shapes(check_items(model, {"y": 1}))["y"] == [1, "batch"]


FLATTENING = 'g (float[{}, 2, 3] x) => () {{ m = Reshape (x, "[1, 6]")  y = Softmax (m) }}'


def test_the_batch_is_fixed_again_in_the_same_run():
    model = declared(FLATTENING.format(1))
    fixed = slicewise.make_dynamic(model, set={"batch": 8})
    assert (shapes(fixed)["x"], shapes(fixed)["y"]) == ([8, 2, 3], [8, 6])
    x = oracle.feeds(fixed, {})["x"]
    alone = [oracle.observe(model, {"x": item[None]})["y"][0] for item in x]
    np.testing.assert_allclose(oracle.observe(fixed, {"x": x})["y"], alone, rtol=1e-6)


def test_a_traced_export_that_accepts_one_size_is_repaired():
    freed = check_items(declared(FLATTENING.format("items")), points=[{"items": 1}])
    assert shapes(freed)["y"] == ["items", 6]


def test_a_batch_that_is_free_is_refused():
    with pytest.raises(slicewise.ModelError, match="already free"):
        slicewise.make_dynamic(declared("g (float[n, 3] x) => () { y = Relu (x) }"))


def test_external_weights_are_not_needed(tmp_path):
    model = declared('g (float[1, 64] x) => () { y = MatMul (x, "noise(0, 64, 64)") }')
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, location="weights")
    (tmp_path / "weights").unlink()
    freed = slicewise.make_dynamic(onnx.load(tmp_path / "model.onnx", load_external_data=False))
    [weights] = freed.graph.initializer
    assert shapes(freed)["y"] == ["batch", 64]
    assert "weights" in [entry.value for entry in weights.external_data]


def test_the_command_writes_nothing_when_it_refuses(tmp_path):
    source = write(tmp_path / "model.onnx", declared("g (float[1, 5] x) => () { y = NonZero (x) }"))
    assert_refused(run("make-dynamic", source, "-o", tmp_path / "freed.onnx"), 1, "NonZero", "--loop")
    assert not (tmp_path / "freed.onnx").exists()


@pytest.mark.parametrize("seed", range(40))
def test_a_random_graph_is_right_or_refused(seed):
    mistake, _ = examine(seed)
    assert not mistake, mistake
