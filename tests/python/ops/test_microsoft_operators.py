"""Shapes of the operators that onnxruntime's optimiser, its quantisers and onnxruntime-genai write.

See oracle.table for the form of a row. `ms.` is short for `com.microsoft.`.
"""

import itertools

import pytest
from onnx import TensorProto
from oracle import check_shapes, table

# GroupQueryAttention's two length inputs, as exporters derive them from the attention mask.
LENGTHS = """size = Shape(mask) total64 = Gather(size, "1") total = Cast <to = 6> (total64)
    last = Sub(total, "int32(1)") batch = Shape <end = 1> (mask) lengths = Expand(last, batch)"""

ATTENTION = """
attention (float[b, s, 8] x, int32[b, s] mask) { y = ms.Attention <num_heads = 2> (x, "ones(8, 24)", "ones(24)", mask) }
attention_with_wider_values (float[b, s, 8] x) {
    y = ms.Attention <num_heads = 2, qkv_hidden_sizes = [4, 4, 12]> (x, "ones(8, 20)", "ones(20)") }
attention_with_past (float[b, s, 8] x, float[2, b, 2, p, 4] past) {
    y, present = ms.Attention <num_heads = 2, unidirectional = 1> (x, "ones(8, 24)", "ones(24)", "", past) }
attention_present_without_past (float[b, s, 8] x) {
    y, present = ms.Attention <num_heads = 2> (x, "ones(8, 12)", "ones(12)") }
quantized_attention (uint8[b, s, 8] x, float[2, b, 2, p, 2] past) {
    y, present = ms.QAttention <num_heads = 2> (x, "int8(ones(8, 12))", "ones(12)", "0.5", "0.5", "", "", "", past) }
multi_head_cross (float[b, s, 8] q, float[b, t, 8] k, float[b, t, 12] v) {
    y = ms.MultiHeadAttention <num_heads = 2> (q, k, v) }
multi_head_with_split_heads (float[b, s, 8] q, float[b, 2, t, 4] kv) {
    y = ms.MultiHeadAttention <num_heads = 2> (q, kv, kv) }
multi_head_present_without_past (float[b, s, 8] q, float[b, t, 8] kv) {
    y, keys, values = ms.MultiHeadAttention <num_heads = 2> (q, kv, kv) }
multi_head_with_past (float[b, s, 8] x, float[b, 2, p, 4] past) {
    y, keys, values = ms.MultiHeadAttention <num_heads = 2> (x, x, x, "", "", "", past, past) }
group_query_cache_grows (float[1, s, 32] q, float[1, s, 16] kv, float[1, 2, p, 8] past, int64[1, p] old, int64[1,
    s] new) {
    mask = Concat <axis = 1> (old, new) LENGTHS
    y, keys, values = ms.GroupQueryAttention <num_heads = 4, kv_num_heads = 2> (q, kv, kv, past, past, lengths, total) }
# The mask's length is free here, so the past may be a buffer that is longer than the whole sequence.
group_query (float[b, s, 32] q, float[b, s, 16] kv, float[b, 2, p, 8] past, int64[b, t] mask) { LENGTHS
    y, keys, values = ms.GroupQueryAttention <num_heads = 4, kv_num_heads = 2> (q, kv, kv, past, past, lengths, total) }
group_query_packed_rotary (float[b, s, 64] qkv, float[b, 1, p, 16] past, int64[b, t] mask) { LENGTHS
    y, keys, values = ms.GroupQueryAttention <num_heads = 2, kv_num_heads = 1, do_rotary = 1>
        (qkv, "", "", past, past, lengths, total, "ones(64, 8)", "ones(64, 8)") }
group_query_without_past (float[b, s, 32] q, float[b, s, 16] kv, int64[b, s] mask) { LENGTHS
    y, keys, values = ms.GroupQueryAttention <num_heads = 4, kv_num_heads = 2> (q, kv, kv, "", "", lengths, total) }
group_query_unknown_total inexact (float[1, 1, 8] x, float[1, 1, p, 8] past, int32 total) {
    last = Sub(total, "int32([1])")
    y, keys, values = ms.GroupQueryAttention <num_heads = 1, kv_num_heads = 1> (x, x, x, past, past, last, total) }
group_query_sliding_cache (float[1, s, 16] x, float[1, 1, p, 16] past, int64[1, t] mask) { LENGTHS
    y, keys, values = ms.GroupQueryAttention <num_heads = 1, kv_num_heads = 1, local_window_size = 2,
        sliding_window_cache = 1> (x, x, x, past, past, lengths, total) }
group_query_scores (float[b, 1, 16] x, float[b, 1, p, 16] past, int64[b, t] mask) { LENGTHS
    y, keys, values, scores = ms.GroupQueryAttention <num_heads = 1, kv_num_heads = 1, qk_output = 1>
        (x, x, x, past, past, lengths, total) }
group_query_borrowed_cache (float[b, 1, 16] x, float[b, 0, 16] none, float[b, 1, p, 16] past, int64[b, t] mask) {
    LENGTHS y, keys, values = ms.GroupQueryAttention <num_heads = 1, kv_num_heads = 1>
        (x, none, none, past, past, lengths, total) }
group_query_4_bit_cache (float[b, 1, 32] x, uint8[b, 1, p, 16] past, int64[b, t] mask) { LENGTHS
    y, keys, values = ms.GroupQueryAttention <num_heads = 1, kv_num_heads = 1, kv_cache_bit_width = 4,
        k_quant_type = "PER_TENSOR", v_quant_type = "PER_TENSOR">
        (x, x, x, past, past, lengths, total, "", "", "", "", "", "[0.5]", "[0.5]") }
group_query_padded_chunks (float[2, s, 16] x, float[2, 1, p, 16] past) {
    y, keys, values = ms.GroupQueryAttention <num_heads = 1, kv_num_heads = 1>
        (x, x, x, past, past, "int32([2, 2])", "int32(8)", "", "", "", "", "", "", "", "", "", "int32([1, 1])") }
rotary_embedding (float[b, s, 8] x, float[b, 2, s, 4] heads, int64[b, s] i, float[32, 2] angles) {
    y = ms.RotaryEmbedding(x, i, angles, angles) z = ms.RotaryEmbedding <interleaved = 1> (heads, i, angles, angles) }
""".replace("LENGTHS", LENGTHS)

FUSED = """
embed_layer_normalization (int32[b, s] ids, float[32, 4] e, float[4] g) {
    y, mask_index, sum = ms.EmbedLayerNormalization(ids, ids, e, e, e, g, g, ids) }
embed_layer_normalization_without_segments (int32[b, s] ids, float[32, 4] e, float[4] g) {
    y, mask_index = ms.EmbedLayerNormalization(ids, "", e, e, "", g, g) }
skip_layer_normalization (float[b, s, h] x, float[h] g) { y, "", "", sum = ms.SkipLayerNormalization(x, x, g, g, g) }
skip_layer_normalization_broadcasts (float[b, s, 4] x, float[1, s, 4] skip, float[4] g) {
    y = ms.SkipLayerNormalization(x, skip, g) }
skip_simplified_normalization (float[n, h] x, float[h] g) {
    y, "", "", sum = ms.SkipSimplifiedLayerNormalization(x, x, g) }
simplified_normalization (float[b, s, h] x, float[h] g) { y, deviation = SimplifiedLayerNormalization(x, g) }
gelus (float[b, s, h] x, float[h] bias) {
    p = ms.Gelu(x) q = ms.FastGelu(x, bias) r = ms.BiasGelu(x, bias) t = ms.QuickGelu(x) }
fused_conv (float[b, 3, h, w] x) {
    y = ms.FusedConv <activation = "Relu", strides = [2, 2], pads = [1, 1, 1, 1]> (x, "ones(4, 3, 3, 3)", "ones(4)") }
fused_gemm (float[k, n] x, float[m, k] w) { y = ms.FusedGemm <activation = "Relu", transA = 1, transB = 1> (x, w) }
fused_matmul_broadcasts (float[b, 1, n, k] x, float[h, m, k] w) { y = ms.FusedMatMul <transB = 1> (x, w) }
fused_matmul_vector (float[k] v, float[b, m, k] w) { y = ms.FusedMatMul <transA = 1, transB = 1> (v, w) }
transpose_matmul (float[b, k, n] x, float[k, m] w) { y = ms.TransposeMatMul <transA = 1> (x, w) }
mixture_of_experts (float[b, s, 4] x) { rows = Flatten <axis = 2> (x) router = MatMul(rows, "ones(4, 3)")
    y = ms.MoE <k = 2, activation_type = "relu"> (x, router, "ones(3, 8, 4)", "", "ones(3, 4, 8)") }
"""

QUANTIZED = """
quantized_mixture_of_experts (float[n, 32] x, float[n, 2] router) {
    y = ms.QMoE <k = 1, activation_type = "swiglu", swiglu_fusion = 1, expert_weight_bits = 4>
        (x, router, "uint8(ones(2, 64, 16))", "ones(2, 64)", "", "uint8(ones(2, 32, 16))", "ones(2, 32)") }
matmul_n_bits (float[b, s, 32] x) {
    y = ms.MatMulNBits <K = 32, N = 5, bits = 4, block_size = 16> (x, "uint8(ones(5, 2, 8))", "ones(10)") }
matmul_bnb4 (float[b, s, 16] x) {
    y = ms.MatMulBnb4 <K = 16, N = 2, block_size = 16, quant_type = 1> (x, "uint8(ones(16))", "ones(2)") }
gather_packed_4_bits (int64[b, s] i) {
    y = ms.GatherBlockQuantized <bits = 4, block_size = 16> ("uint8(ones(5, 16))", i, "ones(5, 2)") }
gather_8_bits (int64[b, s] i) {
    y = ms.GatherBlockQuantized <bits = 8, block_size = 16> ("uint8(ones(5, 32))", i, "ones(5, 2)") }
gather_int4 (int64[b, s] i) { y = ms.GatherBlockQuantized <block_size = 16> ("int4(ones(5, 32))", i, "ones(5, 2)") }
quantize (float[n, m] x) { q = ms.QuantizeLinear(x, "0.5", "int8(0)") y = ms.DequantizeLinear(q, "0.5", "int8(0)") }
qlinear_binary (uint8[n, 1] x, uint8[m] w, float s, uint8 z) {
    sum = ms.QLinearAdd(x, s, z, w, s, z, s, z) product = ms.QLinearMul(x, s, z, w, s, z, s, z) }
qlinear_unary (uint8[n, m] x, uint8 z) { p = ms.QLinearSigmoid(x, "0.5", z, "0.5", z)
    q = ms.QLinearLeakyRelu(x, "0.5", z, "0.5", z) r = ms.QLinearSoftmax <opset = 13> (x, "0.5", z, "0.5", z) }
qlinear_where (bool[n, 1, 1] c, uint8[m, 1] x, uint8[k] w, uint8 z) {
    y = ms.QLinearWhere(c, x, "0.5", z, w, "0.5", z, "0.5", z) }
qlinear_concat (uint8[b, n] x, uint8[b, m] w, uint8 z) {
    y = ms.QLinearConcat <axis = -1> ("0.5", z, x, "0.5", z, w, "0.5", z) }
qlinear_average_pool (uint8[b, c, h, w] x, uint8 z) {
    first = ms.QLinearAveragePool <kernel_shape = [3, 2], strides = [2, 2], ceil_mode = 1> (x, "0.5", z, "0.5", z)
    last = ms.QLinearAveragePool <kernel_shape = [2, 2], channels_last = 1> (x, "0.5", z, "0.5", z) }
qlinear_global_average_pool (uint8[b, c, h, w] x, uint8 z) { first = ms.QLinearGlobalAveragePool(x, "0.5", z, "0.5", z)
    last = ms.QLinearGlobalAveragePool <channels_last = 1> (x, "0.5", z, "0.5", z) }
qlinear_conv_channels_last (uint8[b, h, w, 2] x, uint8[5, 2, 3, 1] k, uint8 z) {
    y = ms.QLinearConv <channels_last = 1, strides = [1, 2]> (x, "0.5", z, k, "0.5", z, "0.5", z) }
quantized_gemm (uint8[n, k] x, uint8[m, k] w, uint8 z) { real = ms.QGemm <transB = 1> (x, "0.5", z, w, "0.5", z)
    quantized = ms.QGemm <transB = 1> (x, "0.5", z, w, "0.5", z, "", "0.5", z) }
quantized_embed_layer_normalization (int32[b, s] ids, uint8[32, 4] e, uint8[4] g, float f, uint8 z) {
    y, mask_index = ms.QEmbedLayerNormalization(ids, ids, e, e, e, g, g, ids, f, f, f, f, f, z, z, z, z, z) }
dynamic_quantize_matmul (float[b, s, k] x, int8[k, m] w) { y = ms.DynamicQuantizeMatMul(x, w, "0.5") }
dynamic_quantize_lstm (float[t, b, 3] x, int8[1] z) { y, h, c = ms.DynamicQuantizeLSTM <hidden_size = 2>
    (x, "int8(ones(1, 3, 8))", "int8(ones(1, 2, 8))", "", "", "", "", "", "[0.5]", z, "[0.5]", z) }
matmul_integer_to_float (uint8[b, s, k] x, int8[k, m] w) { y = ms.MatMulIntegerToFloat(x, w, "0.5", "0.5") }
matmul_integer_16 (int16[n, k] x, int16[k, m] w) { y = ms.MatMulInteger16(x, w) }
nhwc_max_pool (uint8[b, h, w, c] x) {
    y = ms.NhwcMaxPool <kernel_shape = [3, 2], strides = [2, 1], pads = [1, 0, 1, 0]> (x) }
"""


def fused_matmul_row(flags):
    def dims(matrix, transposed, batch_transposed):
        rows, columns = matrix[::-1] if transposed else matrix
        return f"{rows}, b, h, {columns}" if batch_transposed else f"b, h, {rows}, {columns}"

    attributes = "transA = {}, transBatchA = {}, transB = {}, transBatchB = {}".format(*flags)
    inputs = f"float[{dims('nk', *flags[:2])}] x, float[{dims('km', *flags[2:])}] w"
    return f"fused_matmul_{''.join(map(str, flags))} ({inputs}) {{ y = ms.FusedMatMul <{attributes}> (x, w) }}\n"


FUSED_MATMULS = "".join(map(fused_matmul_row, itertools.product((0, 1), repeat=4)))
ROWS = (ATTENTION + FUSED + FUSED_MATMULS + QUANTIZED).replace("= ms.", "= com.microsoft.")


@pytest.mark.parametrize(("model", "options"), table(ROWS))
def test_microsoft_operator(model, options):
    check_shapes(model, **options)


SCORES = """
growing_cache (float[b, s, 8] x, float[b, 2, p, 4] past) {
    y, keys, values, scores = ms.MultiHeadAttention <num_heads = 2> (x, x, x, "", "", "", past, past) }
shared_buffer (float[1, 1, 8] x, float[1, 2, p, 4] past, int32[1, 1, p] any) { beams = Sub(any, any)
    y, keys, values, scores = ms.MultiHeadAttention <num_heads = 2>
        (x, x, x, "", "", "", past, past, "int32([2])", beams) }
shared_buffer_several_tokens (float[b, s, 8] x, float[b, 2, p, 4] past) {
    y, keys, values, scores = ms.MultiHeadAttention <num_heads = 2> (x, x, x, "", "", "", past, past, "int32([2])") }
length_without_past (float[b, s, 8] x) {
    y, keys, values, scores = ms.MultiHeadAttention <num_heads = 2> (x, x, x, "", "", "", "", "", "int32([2])") }
masked_cross (float[b, 1, 8] x, float[b, 2, t, 4] kv) {
    y, "", "", scores = ms.DecoderMaskedMultiHeadAttention <num_heads = 2, output_qk = 1> (x, kv, kv) }
masked_shared_buffer (float[b, 1, 8] x, float[b, 2, p, 4] past) {
    y, keys, values, scores = ms.DecoderMaskedMultiHeadAttention
        <num_heads = 2, output_qk = 1, past_present_share_buffer = 1> (x, x, x, "", "", past, past, "int32([2])") }
""".replace("= ms.", "= com.microsoft.")


@pytest.mark.parametrize(("model", "options"), table(SCORES))
def test_attention_scores(model, options):
    # onnxruntime cannot infer their type.
    model.graph.output[-1].type.tensor_type.elem_type = TensorProto.FLOAT
    check_shapes(model, **options)
