"""Shapes of onnxruntime's operators for state-space models, text generation and old experiments.

See oracle.table for the form of a row. `ms.` is short for `com.microsoft.`.
"""

import numpy as np
import onnx
import onnxruntime
import pytest
import slicewise as sw
from oracle import check_shapes, claimed_dims, load, parse, start_onnxruntime, table

EXPERIMENTAL = """
experimental_activations @9 (float[n, m] x) { p = Affine <alpha = 2.0, beta = 1.0> (x) q = Scale <scale = 2.0> (x)
    r = ScaledTanh <alpha = 2.0, beta = 1.0> (x) t = ParametricSoftplus <alpha = 2.0, beta = 1.0> (x) }
image_scaler @9 (float[b, 2, h, w] x) { y = ImageScaler <scale = 2.0, bias = [1.0, 2.0]> (x) }
crop_borders @9 (float[b, c, h, w] x) { y = Crop <border = [1, 2, 3, 0]> (x) }
crop_to_size @9 (float[b, c, h, w] x) { y = Crop <border = [1, 2, 3, 4], scale = [2, 3]> (x) }
dynamic_slice @9 (float[n, m] x) { y = DynamicSlice(x, "[1]", "[-1]", "[1]") z = DynamicSlice(x, "[-3, 2]", "[MAX, 5]") }
"""

# The offsets of two requests that are packed along one axis of `t` tokens.
OFFSETS = """count = Shape <end = 1> (x) ends = Concat <axis = 0> ("[0, 1]", count) offsets = Cast <to = 6> (ends)"""

STATEFUL = """
causal_conv (float[b, 4, s] x, float[4, 1, k] w) { y, state = ms.CausalConvWithState(x, w) }
causal_conv_dilated (float[b, 4, s] x, float[b, 4, 4] past) {
    y, state = ms.CausalConvWithState <dilation = 2> (x, "ones(4, 1, 3)", "ones(4)", past) }
causal_conv_channels_last (float[b, s, 6] x, float[b, s, 2, 3] heads) {
    y, state = ms.CausalConvWithState <channels_last = 1> (x, "ones(6, 1, 3)")
    z, by_head = ms.CausalConvWithState <channels_last = 1, dilation = 2> (heads, "ones(6, 1, 3)") }
packed_causal_conv (float[t, 4] x) { OFFSETS
    y, state = ms.VarlenCausalConvWithState <dilation = 2> (x, "ones(4, 1, 3)", offsets, "", "ones(2, 4, 4)") }
packed_causal_conv_updates (float[t, 4] x) { OFFSETS
    y, state, updates = ms.VarlenCausalConvWithState <state_update_capacity = 3>
        (x, "ones(4, 1, 3)", offsets, "ones(4)", "ones(2, 4, 2)", "int32([1, 1])") }
delta_net (float[b, s, 2, 3] q, float[b, s, 4, 5] v, float[b, s, 4] g, float[b, 4, 5, 3] past) {
    y, state = ms.GatedDeltaNet(q, q, v, "", g, g, past) }
delta_net_batched_without_state (float[b, s, 2, 3] q, float[b, s, 4, 5] v, float[b, s, 4] g) {
    y, state = ms.GatedDeltaNet(q, q, v, "", g, g) }
delta_net_ragged (float[t, 2, 3] x, float[t, 4, 5] v, float[t, 4] g) { OFFSETS
    y, state, updates = ms.GatedDeltaNet(x, x, v, offsets, g, g) }
delta_net_uniform (float[t, 2, 3] x, float[t, 4, 5] v, float[b, 4, 5, 3] past) {
    y, state = ms.GatedDeltaNet <update_rule = "linear"> (x, x, v, "", "", "", past) }
delta_net_packed (float[b, s, 32] x, float[b, s, 4] g, float[b, 4, 5, 3] past, int32[b] counts) {
    y, state, updates = ms.GatedDeltaNet <state_update_capacity = 2> (x, "", "", "", g, g, past, "", "", counts) }
delta_net_decay_by_key (float[t, 32] x, float[t, 4, 3] decay, float[t, 4] g) { OFFSETS
    y, state, updates = ms.GatedDeltaNet <state_update_capacity = 2>
        (x, "", "", offsets, decay, g, "ones(2, 4, 5, 3)", "", "", "int32([1, 1])") }
linear_attention (float[b, s, 12] q, float[b, s, 6] k, float[b, s, 10] v) {
    y, state = ms.LinearAttention <q_num_heads = 4, kv_num_heads = 2, update_rule = "linear"> (q, k, v) }
linear_attention_gate (float[b, s, 4] x) { decay, beta = ms.LinearAttentionGate(x, "ones(4)", "ones(4)", x) }
attention_lstm (float[t, b, 3] x, float[b, m, 5] memory) { y, h, c = ms.AttnLSTM <hidden_size = 2> (x, "ones(1, 8, 8)",
    "ones(1, 8, 2)", "", "", "", "", "", "ones(1, 2, 4)", "ones(1, 5, 4)", "ones(1, 4)", memory) }
attention_lstm_both_ways (float[t, b, 3] x, float[b, m, 5] memory) {
    y, h, c = ms.AttnLSTM <hidden_size = 2, direction = "bidirectional"> (x, "ones(2, 8, 9)", "ones(2, 8, 2)",
        "", "", "", "", "", "ones(2, 2, 4)", "ones(2, 5, 4)", "ones(2, 4)", memory, "", "ones(2, 7, 6)") }
""".replace("OFFSETS", OFFSETS)

TOKENS = """
ngram_hashes (int64[b, s] ids) { y, present = ms.NGramHashMapping <max_ngram_size = 3, n_head_per_ngram = 2, pad_id = 0>
    (ids, "[3, 5, 7]", "[11, 13, 17, 19]") }
packed_ngram_hashes (int64[t] x) { OFFSETS y, present, "", updates = ms.VarlenNGramHashMapping
    <max_ngram_size = 4, n_head_per_ngram = 1, pad_id = 0, state_update_capacity = 5>
    (x, "[3, 5, 7, 9]", "[11, 13, 17]", offsets, "", "", "", "", "", "int32([1, 1])") }
packed_ngram_hashes_with_segments (int32[t] x) { OFFSETS
    y, present, segments = ms.VarlenNGramHashMapping <max_ngram_size = 4, n_head_per_ngram = 1, pad_id = 0>
        (x, "int32([3, 5, 7, 9])", "int32([11, 13, 17])", offsets, "", "", "", x) }
ngram_repeat_block (int64[b, s] ids, float[b, v] scores) { y = ms.NGramRepeatBlock <ngram_size = 2> (ids, scores) }
bifurcation_without_prediction (int64[n] source, int64[m] current) {
    y, index = ms.BifurcationDetector(source, current, "[0]") z, scalar = ms.BifurcationDetector(source, current, "0") }
bifurcation inexact (int64[n] source, int64[m] current) { predicted = Concat <axis = 0> (source, "[1]")
    y, index = ms.BifurcationDetector(source, current, "[0]", predicted) }
word_conv_embedding (int32[n, m] words) { y = ms.WordConvEmbedding(words, "ones(5, 1, 2, 3)", "ones(5)", "ones(4, 3)") }
time_warping inexact (float[n, m] x, float[1, n, m] batched) {
    y = ms.DynamicTimeWarping(x) z = ms.DynamicTimeWarping(batched) }
""".replace("OFFSETS", OFFSETS)

LAYERS = """
engram_gate (float[b, s, 2, 4] x, float[b, s, 4] v, float[2, 4] g) { y, normed = ms.EngramGate(x, x, v, g, g, g) }
hyper_connections (float[b, s, c, h] x, float[b, s, c] gates) {
    y = ms.HyperConnectionPreMix(x, gates) z = ms.HyperConnectionPostMix(x, y, gates) }
hyper_connections_flattened (float[n, w] x, float[n, 3] gates) { y = ms.HyperConnectionPreMix <num_branches = 3> (x, gates)
    z = ms.HyperConnectionPostMix <num_branches = 3> (x, y, gates) }
group_router (float[b, s, 8] x) { y = ms.MoEGroupRouter <top_k = 2, n_group = 2, topk_group = 1> (x, "ones(8)") }
group_router_scores (float[n, 256] x) {
    "", scores, weights = ms.MoEGroupRouter <top_k = 2, n_group = 1, topk_group = 1> (x, "ones(8)", "ones(8, 256)") }
gather_packed (int64[b, s] i) { y = ms.GatherPacked <K = 32, packed_type = 8, output_dtype = 1> ("uint8(ones(5, 34))", i) }
matmul_4_bits (float[b, s, 32] x) { y = ms.MatMulFpQ4 <blk_quant_type = 0> (x, "uint8(ones(60))", "[32, 3]") }
conv_transpose_dynamic_pads (float[b, 2, h, w] x) {
    y = ms.ConvTransposeWithDynamicPads <strides = [2, 3], output_padding = [1, 0], dilations = [1, 2], group = 2>
        (x, "ones(2, 3, 3, 2)", "[1, 0, 2, 1]") }
unfold (float[n, m, k] x) { y = ms.UnfoldTensor <size = 2> (x) z = ms.UnfoldTensor <dim = 1, size = 3, step = 2> (x) }
sample_op (float[n, m] x) { y = ms.SampleOp(x) }
"""

ROWS = (EXPERIMENTAL + STATEFUL + TOKENS + LAYERS).replace("= ms.", "= com.microsoft.")


@pytest.mark.parametrize(("model", "options"), table(ROWS))
def test_operator(model, options):
    inferred = check_shapes(model, **options)
    # onnxruntime's own inference must agree with what is written.
    onnxruntime.InferenceSession(inferred.SerializeToString())


def output_types(model):
    """Each output as its element type and dims."""
    types = [value.type for value in sw.infer(model).graph.output]
    return [(onnx.TensorProto.DataType.Name(each.tensor_type.elem_type), *claimed_dims(each)) for each in types]


@pytest.mark.parametrize("transposed", [0, 1])
def test_sparse_matmul(transposed):
    node = f"y = com.microsoft.SparseToDenseMatMul <transB = {transposed}> (a, b)"
    model = parse(f"g (sparse_tensor(float[2, 3]) a, float[k, m] b) => () {{ {node} }}")
    start_onnxruntime()
    # The tensor borrows these arrays.
    values, indices = np.ones(1, np.float32), np.array([[0, 1]])
    device = onnxruntime.OrtDevice.make("cpu", 0)
    sparse = onnxruntime.SparseTensor.sparse_coo_from_numpy([2, 3], values, indices, device)
    dense = np.ones((5, 3) if transposed else (3, 5), np.float32)
    feeds = {
        "a": onnxruntime.OrtValue.ort_value_from_sparse_tensor(sparse),
        "b": onnxruntime.OrtValue.ortvalue_from_numpy(dense),
    }
    assert load(sw.infer(model)).run_with_ort_values(["y"], feeds)[0].shape() == [2, 5]
    [(dtype, _, columns)] = output_types(model)
    assert (dtype, columns) == ("FLOAT", "k" if transposed else "m")


# These have no kernel for a CPU, so the shapes are those of their schemas.
PAGED = "int8[n, 16, 2, 8] cache, int32[r] offsets, int32[b] held, int32[b, m] blocks"
PACKED = "int32[b, s] places, int32[r] offsets"
WITHOUT_KERNEL = [
    (
        f"float16[t, 32] q, float16[t, 16] kv, {PAGED}",
        """y, k, v = ms.PagedAttention <num_heads = 4, kv_num_heads = 2>
            (q, kv, kv, cache, cache, offsets, held, blocks)""",
        [("FLOAT16", "t", 32), ("INT8", "n", 16, 2, 8), ("INT8", "n", 16, 2, 8)],
    ),
    (
        f"float16[t, 64] x, {PAGED}",
        'y = ms.PagedAttention <num_heads = 4, kv_num_heads = 2> (x, "", "", cache, cache, offsets, held, blocks)',
        [("FLOAT16", "t", 32)],
    ),
    (
        f"float16[t, 32] q, float16[t, 8] k, {PAGED}",
        """y = ms.PagedAttention <num_heads = 4, kv_num_heads = 1, kv_cache_layout = "LATENT", v_head_size = 6>
            (q, k, "", cache, "", offsets, held, blocks)""",
        [("FLOAT16", "t", 24)],
    ),
    (
        f"float[t, 8] x, {PACKED}",
        """y = ms.PackedAttention <num_heads = 2> (x, "ones(8, 12)", "ones(12)", places, offsets)
        z = ms.PackedAttention <num_heads = 2, qkv_hidden_sizes = [2, 2, 8]>
            (x, "ones(8, 12)", "ones(12)", places, offsets)""",
        [("FLOAT", "t", 4), ("FLOAT", "t", 8)],
    ),
    (
        f"float[t, 8] q, float[t, 6] v, float[t, 2, 3, 5] qkv, {PACKED}",
        """y = ms.PackedMultiHeadAttention <num_heads = 2> (q, q, v, "", places, offsets)
        z = ms.PackedMultiHeadAttention <num_heads = 2> (qkv, "", "", "", places, offsets)""",
        [("FLOAT", "t", 6), ("FLOAT", "t", 10)],
    ),
    (
        "float[b, s, 8] x, int32[b] counts",
        "tokens, places, offsets, longest = ms.RemovePadding(x, counts) y = ms.RestorePadding(tokens, places)",
        [("INT32", "b + 1"), ("INT32", 1), ("FLOAT", "b", "s", 8)],
    ),
    (
        "float[b, s, 8] q, float[t, 8] packed, float[1, 2, s, s] bias, int32[c, s] places",
        """y = ms.GatedRelativePositionBias <num_heads = 2>
            (q, "ones(8)", bias, "ones(4, 6)", "ones(6)", "ones(1, 2, 1, 1)")
        z = ms.GatedRelativePositionBias <num_heads = 2>
            (packed, "ones(8)", bias, "ones(4, 6)", "ones(6)", "ones(1, 2, 1, 1)", places)""",
        [("FLOAT", "b", 2, "s", "s"), ("FLOAT", "c", 2, "s", "s")],
    ),
    (
        "float16[b, n, 4] boxes, float16[b, n, 80] scores",
        "count, kept, best, classes = EfficientNMS_TRT <max_output_boxes = 100> (boxes, scores)",
        [("INT32", "b", 1), ("FLOAT16", "b", 100, 4), ("FLOAT16", "b", 100), ("INT32", "b", 100)],
    ),
    (
        "float[b, s, 12] q, float[b, s, 6] k, float[b, s, 10] v",
        "y, state = ms.LinearAttention <q_num_heads = 4, kv_num_heads = 2, state_window = 7> (q, k, v)",
        [("FLOAT", "b", "s", 20), ("FLOAT", 7, "b", 2, 3, 5)],
    ),
    (
        "float[b, 4, s] x",
        'y, state = ms.CausalConvWithState <state_window = 7> (x, "ones(4, 1, 3)")',
        [("FLOAT", "b", 4, "s"), ("FLOAT", 7, "b", 4, 2)],
    ),
    (
        "float[b, s, 10] x",
        """y, state, updates = ms.CausalConvWithState <channels_last = 1, input_channels = 4, state_length = 5,
            state_channels_last = 0, state_update_capacity = 3> (x, "ones(4, 1, 3)")""",
        [("FLOAT", "b", "s", 4), ("FLOAT", "b", 4, 5), ("FLOAT", "b", 3, 4)],
    ),
]


@pytest.mark.parametrize(("inputs", "nodes", "expected"), WITHOUT_KERNEL)
def test_operator_without_a_kernel(inputs, nodes, expected):
    model = parse(f"g ({inputs}) => () {{ {nodes.replace('= ms.', '= com.microsoft.')} }}")
    assert output_types(model) == expected


def test_a_compiled_context_goes_by_its_stored_shapes():
    nodes = 'compiled = com.microsoft.EPContext <ep_cache_context = "graph.bin"> (x) y = Flatten(compiled)'
    model = parse(f"g (float[b, 3] x) => () <float16[b, 5, 2] compiled> {{ {nodes} }}")
    assert output_types(model) == [("FLOAT16", "b", 10)]


def test_an_experimental_name_is_free_for_other_uses_in_later_opsets():
    model = parse("g (float[n] x) => (float[n, 2] y) { y = Scale(x, x, x) }", opset=10)
    assert output_types(model) == [("FLOAT", "n", 2)]
