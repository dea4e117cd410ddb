"""Small models of the ai.onnx and ai.onnx.ml operators, by family. See oracle.table for the form of a row."""

SLICING = """
slice_tail (float[n, m] x) { y = Slice(x, "[2]", "[MAX]") }
slice_last_three (float[n, m] x) { y = Slice(x, "[-3]", "[MAX32]", "[-1]") }
slice_strided (float[n, m] x) { y = Slice(x, "[1, -5]", "[-1, 4]", "[0, 1]", "[2, 3]") }
slice_backwards (float[n, m] x) { y = Slice(x, "[-1, 4]", "[MIN, -7]", "[1, 0]", "[-1, -2]") }
slice_backwards_from_before_the_start (float[n] x) { y = Slice(x, "[-10]", "[-MAX]", "[0]", "[-1]") }
slice_backwards_to_max inexact (float[n] x) { y = Slice(x, "[4]", "[MAX]", "[0]", "[-1]") }
slice_huge_step (float[n] x) { y = Slice(x, "[0]", "[MAX]", "[0]", "[MAX32]") }
slice_int32_bounds (float[n] x) { y = Slice(x, "int32([1])", "int32([MAX32])") }
slice_computed_bounds (float[n] x, float[m] z) { m = Shape(z) start = Sub(m, "[3]") y = Slice(x, start, m) }
slice_unknown_bound inexact (float[n, m] x, int64[1] end) { y = Slice(x, "[0]", end) }
slice_attributes @9 (float[n, m] x) { y = Slice <starts = [1, -3], ends = [1000, -1], axes = [1, 0]> (x) }
split_equal @13 (float[n, m] x) { a, b = Split <axis = -1> (x) }
split_uneven @18 (float[n, m] x) { a, b, c = Split <num_outputs = 3> (x) }
split_attribute @7 (float[n, m] x) { a, b = Split <axis = 1, split = [1, 3]> (x) }
split_computed (float[n] x) { n = Shape(x) rest = Sub(n, "[2]") s = Concat <axis = 0> ("[2]", rest) a, b = Split(x, s) }
concat (float[b, n] x, float[b, m] z) { y = Concat <axis = -1> (x, z, x) }
concat_with_possibly_empty_operand inexact (float[n, 3] x, float[m, k] z) { y = Concat <axis = 0> (z, x) }
pad (float[n, m] x) { y = Pad(x, "[1, 0, 2, -1]") }
pad_axes (float[n, m, k] x) { y = Pad <mode = "edge"> (x, "[1, 2]", "", "[-1]") }
pad_attribute @7 (float[n, m] x) { y = Pad <pads = [0, 1, 0, 1], mode = "reflect"> (x) }
pad_to_multiple (float[n] x) { n = Shape(x) a = Neg(n) r = Mod(a, "4") p = Concat <axis = 0> ("[0]", r) y = Pad(x, p) }
center_crop_pad (float[h, w, 3] x) { y = CenterCropPad <axes = [0, 1]> (x, "[4, 5]") }
trilu (float[b, n, m] x) { y = Trilu(x, "1") }
reverse_sequence (float[t, 2, k] x) { y = ReverseSequence(x, "[1, 1]") }
"""

RESHAPING = """
reshape_copy_and_rest (float[b, n, 6] x) { y = Reshape(x, "[0, -1, 2]") }
reshape_divides (float[n, m] x) { y = Reshape(x, "[-1, 4]") }
reshape_computed_zero_copies (float[b, s] x) {
    s = Shape <start = 1> (x) target = Concat <axis = 0> (s, "[-1]") y = Reshape(x, target) }
reshape_allowzero (float[n, m] x) { t = Transpose(x) s = Shape(t) y = Reshape <allowzero = 1> (x, s) }
reshape_unknown_target inexact (float[n] x, int64[2] target) { y = Reshape(x, target) }
flatten (float[a, b, c] x) { p = Flatten(x) q = Flatten <axis = 0> (x) r = Flatten <axis = -1> (x) }
flatten_everything @7 (float[a, b] x) { y = Flatten <axis = 2> (x) }
squeeze (float[n, m, 1] x) { y = Squeeze(x, "[-1, 0]") }
squeeze_attribute @11 (float[n, 1] x) { y = Squeeze <axes = [-1]> (x) }
squeeze_all_static (float[1, 3, 1] x) { y = Squeeze(x) }
squeeze_all_symbolic unranked (float[n, 1, m] x) { y = Squeeze(x) }
unsqueeze (float[n, m] x) { y = Unsqueeze(x, "[-1, 1]") }
unsqueeze_attribute @7 (float[n, m] x) { y = Unsqueeze <axes = [3, 0]> (x) }
transpose (float[a, b, c] x) { y = Transpose <perm = [1, 2, 0]> (x) z = Transpose(x) }
expand (float[n, 1] x, float[b, 1, m] z) { s = Shape(z) y = Expand(x, s) }
expand_both_ways (float[n] x, float[m] z) { s = Shape(z) y = Expand(x, s) }
tile (float[n, m] x) { s = Shape(x) y = Tile(x, "[2, 0]") z = Tile(x, s) }
depth_to_space (float[b, c, h, w] x) { y = DepthToSpace <blocksize = 2, mode = "CRD"> (x) }
space_to_depth (float[b, c, h, w] x) { y = SpaceToDepth <blocksize = 2> (x) }
col2im (float[b, 8, l] x) { y = Col2Im(x, "[3, 4]", "[2, 2]") }
broadcast (float[n, 1, k] x, float[m, 1] z, bool[l] c) { y = Where(c, x, z) s = Sum(x, z, y) e = Equal(x, z) }
prelu (float[b, 3, n] x) { y = PRelu(x, "ones(3, 1)") }
prelu_with_larger_slope inexact (float[b, c, n] x) { y = PRelu(x, "ones(3, 1)") }
casts (float[n] x, int32[m] z) { a = Cast <to = 10> (x) b = CastLike(x, z) c = IsNaN(x) d = IsInf(x) e = Pow(x, "2") }
bit_cast @26 (float[n] x) { y = BitCast <to = 6> (x) }
"""

GENERATING = """
shape_and_size (float[a, b, c] x) { s = Shape <start = -2, end = 9> (x) y = ConstantOfShape(s) n = Size(x) }
constants () { a = Constant <value_ints = [2, 3]> () b = Constant <value_float = 1.0> () y = Expand(b, a)
    c = Constant <value_strings = ["a", "b"]> () }
constant_of_shape @9 (float[n, m] x) { s = Shape(x) y = ConstantOfShape <value = int32[1] {1}> (s) }
range (float[n] x, float[m] z) { n = Size(x) m = Size(z) up = Range(n, m, "2") down = Range(n, "0", "-3") }
range_of_floats (float[n] x) { n = Size(x) f = Cast <to = 1> (n) y = Range("0.0", f, "1.0") }
range_unknown inexact (int64 n) { y = Range("0", n, "1") }
division_truncates (float[n] x) { n = Shape(x) d = Sub(n, "5") q = Div(d, "2") s = Add(q, "2") y = ConstantOfShape(s) }
size_through_floats (float[n] x) {
    n = Shape(x) f = Cast <to = 1> (n) h = Div(f, "2.0") c = Ceil(h) s = Cast <to = 7> (c) y = ConstantOfShape(s) }
eye_like (float[n, m] x) { y = EyeLike <dtype = 7> (x) }
one_hot (int64[n, m] i, float[k] z) { k = Size(z) y = OneHot <axis = 1> (i, k, "[0.0, 1.0]") }
one_hot_float_depth @9 (float[n] i) { y = OneHot(i, "3.0", "[0.0, 1.0]") }
random (float[n, m] x) { a = RandomNormal <shape = [2, 3]> () b = RandomUniform <shape = [2], dtype = 11> ()
    c = RandomNormalLike(x) d = RandomUniformLike <dtype = 11> (x) e = Bernoulli(x) }
multinomial (float[b, c] x) { y = Multinomial <sample_size = 5> (x) }
dropout (float[n, m] x) { y, mask = Dropout(x) }
dropout_old @10 (float[n, m] x) { y, mask = Dropout(x) }
"""

INDEXING = """
gather (float[a, b, c] x, int64[n, m] i) { y = Gather <axis = -2> (x, i) z = Gather(x, "-1") }
gather_elements (float[a, b] x, int64[n, m] i) { y = GatherElements <axis = 1> (x, i) }
gather_nd (float[a, b, c] x, int64[n, m, 2] i) { y = GatherND(x, i) }
gather_nd_batched (float[b, n, c] x, int64[b, m, 1] i) { y = GatherND <batch_dims = 1> (x, i) }
scatter @9 (float[a, b] x, int64[n, b] i, float[n, b] u) { y = Scatter(x, i, u) }
scatter_elements (float[a, b] x, int64[n, m] i, float[n, m] u) { y = ScatterElements(x, i, u) }
scatter_nd (float[a, b] x, int64[n, 1] i, float[n, b] u) { y = ScatterND(x, i, u) }
tensor_scatter @24 (float[b, 2, n, 4] cache, float[b, 2, s, 4] update) { y = TensorScatter(cache, update) }
top_k (float[n, m] x) { m = Shape <start = 1> (x) k = Min(m, "3") values, indices = TopK(x, k) }
top_k_attribute @9 (float[n, m] x) { values, indices = TopK <k = 2, axis = 0> (x) }
top_k_unknown inexact (float[n, m] x, int64[1] k) { values, indices = TopK(x, k) }
non_zero inexact (float[n, m] x, float[n, m] z) { a = NonZero(x) b = NonZero(z) c = Concat <axis = 1> (a, b) }
non_zero_of_scalar inexact (float x) { y = NonZero(x) }
compress inexact (float[n, m] x, bool[k] c) { rows = Compress <axis = 0> (x, c) flat = Compress(x, c) }
unique inexact (float[n, m] x) { y, first, inverse, counts = Unique(x) }
unique_along_axis inexact (float[n, m] x) { y, first, inverse, counts = Unique <axis = -1> (x) }
non_max_suppression inexact (float[b, n, 4] boxes, float[b, c, n] scores) {
    y = NonMaxSuppression(boxes, scores, "[2]", "[0.5]", "[0.0]") }
"""

REDUCING = """
reduce_attribute @11 (float[a, b, c] x) {
    s = ReduceSum <axes = [0, -1]> (x) m = ReduceMean <axes = [1], keepdims = 0> (x) p = ReduceProd(x) }
reduce_input (float[a, b, c] x) { m = ReduceMax <keepdims = 0> (x, "[0, 2]") n = ReduceMin(x, "[1]")
    p = ReduceL1(x, "[0]") q = ReduceL2(x, "[2]") r = ReduceSumSquare(x) s = ReduceLogSum(x, "[1]")
    t = ReduceLogSumExp <keepdims = 0> (x) }
reduce_negative_axis (float[a, b] x) { y = ReduceSum <keepdims = 0> (x, "[-1]") }
reduce_no_axes (float[a, b] x) { y = ReduceSum <noop_with_empty_axes = 1> (x) z = ReduceSum(x, "int64([])") }
reduce_unknown_axes inexact (float[a, b, c] x, int64[1] axes) { y = ReduceSum(x, axes) }
arg_extremes (float[a, b, c] x) { y = ArgMax <axis = -1, keepdims = 0> (x) z = ArgMin(x) }
cumulative @26 (float[n, m] x) { y = CumSum(x, "1") z = CumProd(x, "0") }
softmax @11 (float[a, b, c] x) { y = Softmax(x) z = LogSoftmax(x) h = Hardmax(x) }
matmul (float[b, 1, n, k] x, float[h, l, m] z) { y = MatMul(x, z) }
matmul_vectors (float[k] v, float[b, k, k] x) { p = MatMul(v, x) q = MatMul(x, v) r = MatMul(v, v) }
gemm (float[k, n] x, float[m, k] w, float[l] c) { y = Gemm <transA = 1, transB = 1> (x, w, c) }
gemm_old @7 (float[n, k] x) { y = Gemm(x, "ones(4, 3)", "ones(3)") }
einsum (float[b, n, k] x, float[b, m, k] z) { y = Einsum <equation = "bik, bjk -> bij"> (x, z) }
einsum_implicit (float[n, k] x, float[k, m] z) { y = Einsum <equation = "cb,ba"> (x, z) }
einsum_ellipsis (float[b, n, n] x) { y = Einsum <equation = "...ii->...i"> (x) }
einsum_broadcasts inexact (float[n, k] x, float[m, k] z) { y = Einsum <equation = "ij,ij->i"> (x, z) }
det (float[b, n, n] x) { y = Det(x) }
log_likelihood_loss (float[n, 3, d] x, int64[n, d] t) {
    y = NegativeLogLikelihoodLoss <reduction = "none"> (x, t) z = NegativeLogLikelihoodLoss(x, t) }
loss_of_fewer_labels (float[n, 3] x, int64[k] t) { y = SoftmaxCrossEntropyLoss <reduction = "none"> (x, t) }
cross_entropy_loss (float[n, 3] x, int64[n] t) { y, log_prob = SoftmaxCrossEntropyLoss <reduction = "none"> (x, t) }
"""

WINDOWS = """
conv (float[b, c, h, w] x) {
    y = Conv <pads = [1, 0, 1, 2], strides = [2, 3], dilations = [1, 2]> (x, "ones(4, 3, 3, 2)") }
conv_grouped @7 (float[b, 4, n] x) { y = Conv <group = 2, auto_pad = "SAME_UPPER", strides = [2]> (x, "ones(6, 2, 3)") }
# onnxruntime hangs on an empty kernel, hence the Pad.
conv_symbolic_kernel (float[b, c, n] x, float[f, c, k] w) { kernel = Pad(w, "[0, 0, 0, 0, 0, 1]")
    y = Conv <auto_pad = "VALID"> (x, kernel) }
conv_transpose (float[b, 2, h, w] x) {
    y = ConvTranspose <strides = [2, 3], pads = [1, 0, 1, 1], output_padding = [1, 0], dilations = [1, 2], group = 2>
        (x, "ones(2, 3, 3, 2)") }
conv_transpose_same (float[b, 2, n] x) {
    y = ConvTranspose <strides = [2], auto_pad = "SAME_LOWER"> (x, "ones(2, 1, 3)") }
conv_transpose_output_shape (float[b, 2, n] x) {
    y = ConvTranspose <strides = [2], output_shape = [8]> (x, "ones(2, 1, 3)") }
deform_conv (float[b, 1, h, w] x, float[b, 2, h, w] offset) { y = DeformConv(x, "ones(3, 1, 1, 1)", offset) }
max_pool (float[b, c, h, w] x) { y, i = MaxPool <kernel_shape = [3, 2], strides = [2, 1], dilations = [1, 2]> (x) }
max_pool_ceil (float[b, c, n] x) { y = MaxPool <kernel_shape = [2], strides = [3], pads = [1, 1], ceil_mode = 1> (x) }
max_pool_window_larger_than_input (float[b, c, n] x) { y = MaxPool <kernel_shape = [5], strides = [3]> (x) }
max_pool_same @7 (float[b, c, n] x) { y = MaxPool <kernel_shape = [3], strides = [2], auto_pad = "SAME_UPPER"> (x) }
max_pool_same_dilated inexact (float[b, c, n] x) {
    y = MaxPool <kernel_shape = [3], dilations = [2], auto_pad = "SAME_UPPER"> (x) }
average_pool (float[b, c, h, w] x) { y = AveragePool <kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1> (x) }
average_pool_old @7 (float[b, c, n] x) { y = AveragePool <kernel_shape = [3], strides = [2], pads = [1, 0]> (x) }
lp_pool (float[b, c, n] x) { y = LpPool <kernel_shape = [2], strides = [2], dilations = [2]> (x) }
global_pools (float[b, c, h, w] x) { p = GlobalAveragePool(x) q = GlobalMaxPool(x) r = GlobalLpPool(x) }
max_unpool (float[b, c, h, w] x) { p, i = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (x)
    y = MaxUnpool <kernel_shape = [2, 2], strides = [2, 2]> (p, i)
    s = Shape(x) z = MaxUnpool <kernel_shape = [2, 2], strides = [2, 2]> (p, i, s) }
max_roi_pool (float[3, c, h, w] x, float[r, 5] z) { rois = Abs(z) y = MaxRoiPool <pooled_shape = [2, 3]> (x, rois) }
roi_align (float[3, c, h, w] x, float[r, 4] rois, int64[r] i) {
    y = RoiAlign <output_height = 2, output_width = 3> (x, rois, i) }
resize_scales (float[b, c, h, w] x) { y = Resize(x, "", "[1, 1, 2, 0.5]") }
resize_inexact_scale inexact (float[n] x) { y = Resize(x, "", "[0.7]") }
resize_sizes (float[n, m] x, float[h, w] z) { s = Shape(z) y = Resize(x, "", "", s) }
resize_axes (float[b, h, w] x) { y = Resize <axes = [2, 1]> (x, "", "", "[4, 5]") }
resize_keeps_aspect inexact (float[h, w] x) {
    y = Resize <keep_aspect_ratio_policy = "not_larger"> (x, "", "", "[4, 5]") }
resize_crop inexact (float[h, w] x) {
    y = Resize <coordinate_transformation_mode = "tf_crop_and_resize"> (x, "[0, 0, 0.5, 0.5]", "[2.0, 2.0]") }
resize_empty_scales @11 (float[h, w] x) { y = Resize(x, "[]", "[]", "[4, 5]") }
resize_old @10 (float[h, w] x) { y = Resize(x, "[2, 1.5]") }
upsample @9 (float[b, c, h, w] x) { y = Upsample(x, "[1, 1, 2, 3.0]") }
upsample_attribute @7 (float[b, c, h, w] x) { y = Upsample <scales = [1.0, 1.0, 2.0, 2.0]> (x) }
grid_sample (float[b, c, h, w] x, float[b, p, q, 2] grid) { y = GridSample(x, grid) }
affine_grid (float[b, 2, 3] theta, float[b, c, h, w] x) { s = Shape(x) y = AffineGrid(theta, s) }
"""

LAYERS = """
batch_normalization @9 (float[b, c, n] x, float[c] p) { y = BatchNormalization(x, p, p, p, p) }
batch_normalization_training (float[b, c, n] x, float[c] p) {
    y, mean, variance = BatchNormalization <training_mode = 1> (x, p, p, p, p) }
layer_normalization (float[b, n, m] x, float[n, m] g) { y, mean, deviation = LayerNormalization <axis = 1> (x, g) }
rms_normalization @23 (float[b, n, m] x, float[m] g) { y = RMSNormalization(x, g) }
other_normalizations (float[b, 4, h, w] x, float[4] g) { p = InstanceNormalization(x, g, g) q = LRN <size = 3> (x)
    r = GroupNormalization <num_groups = 2> (x, g, g) s = LpNormalization(x) t = MeanVarianceNormalization(x) }
rnn @7 (float[t, b, 3] x) { y, h = RNN <hidden_size = 2> (x, "ones(1, 2, 3)", "ones(1, 2, 2)") }
gru (float[t, b, 3] x) { y, h = GRU <hidden_size = 2, direction = "reverse"> (x, "ones(1, 6, 3)", "ones(1, 6, 2)") }
lstm (float[t, b, 3] x) {
    y, h, c = LSTM <hidden_size = 2, direction = "bidirectional"> (x, "ones(2, 8, 3)", "ones(2, 8, 2)") }
attention @23 (float[b, 4, s, 8] q, float[b, 2, t, 8] k, float[b, 2, t, 6] v) { y = Attention(q, k, v) }
attention_with_past @23 (float[b, s, 16] q, float[b, t, 8] k, float[b, t, 6] v, float[b, 2, p, 4] pk, float[b, 2, p,
    3] pv) {
    y, keys, values, scores = Attention <q_num_heads = 4, kv_num_heads = 2> (q, k, v, "", pk, pv) }
rotary_embedding @23 (float[b, 2, s, 4] x, int64[b, s] i) { y = RotaryEmbedding(x, "ones(9, 2)", "ones(9, 2)", i) }
quantize (float[n, m] x) { q = QuantizeLinear(x, "0.5", "int8(0)") y = DequantizeLinear(q, "0.5")
    u = QuantizeLinear(x, "0.5") v = QuantizeLinear <output_dtype = 3> (x, "0.5") }
dynamic_quantize (float[n, m] x) { y, scale, zero = DynamicQuantizeLinear(x) }
integer_matmuls (uint8[b, n, k] x, uint8[k, m] w, uint8 z) {
    y = MatMulInteger(x, w) q = QLinearMatMul(x, "0.5", z, w, "0.5", z, "0.5", z) }
integer_convs (uint8[b, 2, h, w] x, uint8[3, 2, 2, 2] k, uint8 z) {
    y = ConvInteger <strides = [2, 1]>
        (x, k) q = QLinearConv <pads = [1, 0, 1, 0]> (x, "0.5", z, k, "0.5", z, "0.5", z) }
"""

SIGNALS_AND_TEXT = """
windows (float[n] x) {
    n = Size(x) a = HannWindow(n) b = HammingWindow(n) c = BlackmanWindow <output_datatype = 11> (n) }
dft (float[b, n, 1] x) { y = DFT(x) half = DFT <onesided = 1> (x) padded = DFT(x, "8", "1") }
dft_axis_attribute @17 (float[b, n, m, 2] x) { y = DFT <axis = 2, inverse = 1> (x, "4") z = DFT(x) }
stft (float[b, n, 1] x) { y = STFT(x, "2", "ones(4)") z = STFT <onesided = 0> (x, "3", "", "4") }
mel_weight_matrix () { y = MelWeightMatrix("4", "16", "8000", "0.0", "4000.0") }
string_concat (string[n, 1] x, string[m] z) { y = StringConcat(x, z) matches = RegexFullMatch <pattern = "a+"> (y) }
string_split inexact (string[n, m] x) { parts, counts = StringSplit(x) }
string_normalizer inexact (string[1, n] x) {
    y = StringNormalizer <stopwords = ["a"], is_case_sensitive = 1, locale = "C"> (x) }
tf_idf (int64[b, n] x) { y = TfIdfVectorizer <mode = "TF", min_gram_length = 1, max_gram_length = 1, max_skip_count = 0,
    ngram_counts = [0], ngram_indexes = [0, 4], pool_int64s = [1, 2]> (x) }
"""

CONTAINERS = """
sequence_of_equal_shapes (float[n, m] x) { s = SequenceConstruct(x, x) y = SequenceAt(s, "-1") k = SequenceLength(s) }
sequence_of_differing_shapes inexact (float[n, 2] x, float[m, 2] z) {
    s = SequenceConstruct(x, z) y = SequenceAt(s, "1") joined = ConcatFromSequence <axis = 0> (s) }
sequence_of_differing_ranks unranked (float[n] x, float[n, m] z, int64 i) {
    s = SequenceConstruct(x, z, x) y = SequenceAt(s, i) }
sequence_insert_and_erase inexact (float[n] x, float[m] z) { e = SequenceEmpty() a = SequenceInsert(e, x)
    b = SequenceInsert(a, z, "0") c = SequenceErase(b) y = SequenceAt(c, "0") }
sequence_stack (float[n, m] x) { s = SequenceConstruct(x, x, x) y = ConcatFromSequence <axis = -1, new_axis = 1> (s) }
sequence_input inexact (seq(float[n, 2]) s) { y = SequenceAt(s, "0") z = ConcatFromSequence <axis = 0> (s) }
split_to_rows (float[n, m] x) { s = SplitToSequence <keepdims = 0> (x) y = SequenceAt(s, "0") }
split_to_chunks inexact (float[n, m] x) { s = SplitToSequence <axis = 1> (x, "4") last = SequenceAt(s, "-1")
    y = ConcatFromSequence <axis = 1> (s) }
split_to_lengths inexact (float[n, m] x) { s = SplitToSequence(x, "[1, 3]") y = SequenceAt(s, "1") }
sequence_map inexact (float[n, m] x) { s = SequenceConstruct(x, x)
    t = SequenceMap <body = each (float[?, ?] e) => (float[?, ?] r) { r = Transpose(e) }> (s) y = SequenceAt(t, "0") }
optional (float[n, m] x) { o = Optional(x) has = OptionalHasElement(o) y = OptionalGetElement(o) }
optional_input (optional(float[n]) o) { y = OptionalGetElement(o) }
optional_sequence (float[n] x) {
    s = SequenceConstruct(x) o = Optional(s) t = OptionalGetElement(o) y = SequenceAt(t, "0") }
optional_empty () { o = Optional <type = float[2]> () has = OptionalHasElement(o) }
"""

STUMP = """nodes_treeids = [0, 0, 0], nodes_nodeids = [0, 1, 2], nodes_featureids = [0, 0, 0],
    nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF"], nodes_values = [0.5, 0.0, 0.0], nodes_truenodeids = [1, 0, 0],
    nodes_falsenodeids = [2, 0, 0]"""

MACHINE_LEARNING = """
array_feature_extractor (float[b, n, m] x, int64[k] i) { y = ai.onnx.ml.ArrayFeatureExtractor(x, i) }
array_feature_extractor_vector unranked (float[m] x, int64[k] i) { y = ai.onnx.ml.ArrayFeatureExtractor(x, i) }
preprocessing (int64[n, 2] x) { a = ai.onnx.ml.Scaler <offset = [0.0], scale = [2.0]> (x)
    b = ai.onnx.ml.Normalizer <norm = "MAX"> (x) c = ai.onnx.ml.Binarizer(a)
    d = ai.onnx.ml.Imputer <imputed_value_int64s = [1]> (x) }
category_mapper (string[n] x) { y = ai.onnx.ml.CategoryMapper <cats_strings = ["a"], cats_int64s = [1]> (x)
    z = ai.onnx.ml.CategoryMapper <cats_strings = ["a"], cats_int64s = [1]> (y) }
label_encoder (string[n, m] x) { y = ai.onnx.ml.LabelEncoder <keys_strings = ["a"], values_floats = [1.0]> (x) }
one_hot_encoder (int64[n, m] x) { y = ai.onnx.ml.OneHotEncoder <cats_int64s = [0, 1, 2]> (x) }
feature_vectorizer (float[n, 2] x, float[n, 3] z) { y = ai.onnx.ml.FeatureVectorizer <inputdimensions = [2, 3]> (x, z) }
dict_vectorizer inexact (map(int64, float) x) { y = ai.onnx.ml.DictVectorizer <int64_vocabulary = [1, 2, 3]> (x) }
cast_map inexact (map(int64, float) x) { y = ai.onnx.ml.CastMap(x) }
zip_map (float[n, 2] x) { y = ai.onnx.ml.ZipMap <classlabels_int64s = [0, 1]> (x) }
linear_regressor (float[n, 1] x) {
    y = ai.onnx.ml.LinearRegressor <coefficients = [1.0, 2.0], intercepts = [0.0, 0.0], targets = 2> (x) }
linear_classifier (float[n, 1] x) { label, scores = ai.onnx.ml.LinearClassifier
    <coefficients = [1.0, 2.0, 3.0], intercepts = [0.0, 0.0, 0.0], classlabels_strings = ["a", "b", "c"]> (x) }
linear_classifier_binary (float[n, 1] x) { label, scores = ai.onnx.ml.LinearClassifier
    <coefficients = [1.0], intercepts = [0.0], classlabels_ints = [0, 1]> (x) }
svm_regressor (float[n, 2] x) {
    y = ai.onnx.ml.SVMRegressor <coefficients = [1.0, 2.0], rho = [0.0], kernel_params = [1.0, 0.0, 1.0]> (x) }
svm_classifier inexact (float[n, 1] x) { label, scores = ai.onnx.ml.SVMClassifier <classlabels_ints = [0, 1],
    coefficients = [1.0, -1.0], support_vectors = [0.0, 1.0], vectors_per_class = [1, 1], rho = [0.0],
    kernel_params = [1.0, 0.0, 1.0]> (x) }
tree_regressor @18 (float[n, k] x) { y = ai.onnx.ml.TreeEnsembleRegressor <STUMP, n_targets = 2,
    target_treeids = [0, 0], target_nodeids = [1, 2], target_ids = [0, 1], target_weights = [1.0, 1.0]> (x) }
tree_classifier @18 (float[n, k] x) { label, scores = ai.onnx.ml.TreeEnsembleClassifier <STUMP,
    classlabels_int64s = [0, 1, 2], class_treeids = [0, 0], class_nodeids = [1, 2], class_ids = [0, 2],
    class_weights = [1.0, 1.0]> (x) }
tree_ensemble (float[n, k] x) { y = ai.onnx.ml.TreeEnsemble <n_targets = 2, tree_roots = [0], nodes_featureids = [0],
    nodes_modes = uint8[1] {0}, nodes_splits = float[1] {0.5}, nodes_truenodeids = [0], nodes_trueleafs = [1],
    nodes_falsenodeids = [1], nodes_falseleafs = [1], leaf_targetids = [0, 1], leaf_weights = float[2] {1, 2}> (x) }
""".replace("STUMP", STUMP)

FAMILIES = (SLICING, RESHAPING, GENERATING, INDEXING, REDUCING, WINDOWS, LAYERS, SIGNALS_AND_TEXT, CONTAINERS)
