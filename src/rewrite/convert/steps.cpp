// ONNX's changelog. An opset that only admits more types, inputs or operators needs no row: signatures cover that.
#include "rewrite/convert/steps.h"

#include <cmath>

namespace slicewise::convert {
namespace {

void integer_norm_order(Edit& edit) {
  const float order = edit.number("p", 2);
  if (order != std::floor(order) || std::abs(order) > INT16_MAX) refuse("its 'p' is not a small integer");
  edit.set("p", static_cast<std::int64_t>(order));
}

void rename_paddings(Edit& edit) {
  edit.set_list("pads", edit.integers("paddings"));
  edit.remove("paddings");
}

void state_selu_defaults(Edit& edit) {
  edit.set(float_attribute("alpha", edit.number("alpha", 1.6732F)));
  edit.set(float_attribute("gamma", edit.number("gamma", 1.0507F)));
}

void require_same_shapes(Edit& edit) {
  for (std::size_t i = 1; i < edit.node.inputs.size(); ++i) {
    const auto same = [](Dim a, Dim b) { return proves(equal(a, b)); };
    if (!std::ranges::equal(edit.shape(0), edit.shape(i), same)) refuse("its inputs may broadcast");
  }
}

void scales_to_input(Edit& edit) {
  const Attribute* scales = edit.attribute("scales");
  if (scales == nullptr || scales->literal == nullptr) refuse("it has no scales");
  edit.set_input(1, edit.constant(*scales->literal));
  edit.remove("scales");
}

void scales_to_attribute(Edit& edit) {
  const auto scales = edit.known_floats(1);
  if (!scales) refuse("its input 'scales' is not a constant");
  edit.set(floats_attribute(edit.arena(), "scales", *scales));
  edit.keep_inputs(1);
}

void k_to_input(Edit& edit) {
  edit.set_input(1, edit.int_list({edit.integer("k", 0)}));
  edit.remove("k");
}

void k_to_attribute(Edit& edit) {
  const Integers k = edit.constant_integers(1, "K");
  if (k.size() != 1) refuse("its input 'K' is not one number");
  edit.set("k", k[0]);
  edit.keep_inputs(1);
}

void drop_pool_options(Edit& edit) {
  edit.remove_if("ceil_mode", 0);
  edit.remove_if("dilations", 1);
}

void drop_top_k_options(Edit& edit) {
  edit.remove_if("largest", 1);
  edit.remove("sorted");
}

void give_gemm_a_bias(Edit& edit) {
  if (edit.has(2)) return;
  edit.set_input(2, edit.scalar(0, edit.input(0)));
  edit.set(float_attribute("beta", 0));
}

// Outside training the ratio does nothing, and the mask was not defined before opset 12.
void drop_dropout_options(Edit& edit) {
  if (edit.has(2) && edit.known_integers(2) != Integers{0}) refuse("it may be in training mode");
  edit.remove("ratio");
  edit.remove("seed");
  edit.keep_inputs(1);
  edit.keep_outputs(1);
}

void drop_quantization_axis(Edit& edit) {
  if (small_volume(edit.shape(1), 1) != 1) refuse("it has a scale for each channel");
  edit.remove("axis");
}

// A zero point says the type too.
void drop_quantization_options(Edit& edit) {
  edit.remove_if("block_size", 0);
  if (!edit.node.is("QuantizeLinear")) return;
  const std::int64_t type = edit.integer("output_dtype", 0);
  edit.remove("output_dtype");
  if (type == 0 || edit.has(2)) return;
  const ValueId zeros = edit.emit("ConstantOfShape", {edit.emit("Shape", {edit.input(1)})});
  edit.set_input(2, edit.cast(zeros, to_dtype(type)));
}

// Before opset 14, more outputs than one meant training.
void state_training_mode(Edit& edit) {
  if (edit.node.outputs.size() == 1) return;
  edit.keep_outputs(3);
  edit.set("training_mode", 1);
}

void state_roi_offset(Edit& edit) {
  if (edit.attribute("coordinate_transformation_mode") == nullptr)
    edit.set_word("coordinate_transformation_mode", "output_half_pixel");
}

void imply_roi_offset(Edit& edit) {
  if (edit.word("coordinate_transformation_mode", "half_pixel") != "output_half_pixel")
    refuse("it shifts its boxes by half a pixel");
  edit.remove("coordinate_transformation_mode");
}

void forbid_word(const Edit& edit, std::string_view name, std::string_view value) {
  if (edit.word(name, {}) == value) refuse("its '{}' cannot be '{}' there", name, value);
}

void forbid_extreme_reductions(Edit& edit) {
  forbid_word(edit, "reduction", "max");
  forbid_word(edit, "reduction", "min");
}

void drop_average_dilations(Edit& edit) {
  edit.remove_if("dilations", 1);
  if (!edit.word("auto_pad", {}).starts_with("SAME")) return;
  const Integers kernel = edit.integers("kernel_shape");
  const Integers strides = edit.integers("strides");
  for (std::size_t axis = 0; axis < std::min(kernel.size(), strides.size()); ++axis) {
    if (strides[axis] > kernel[axis]) refuse("its automatic padding may be negative, which runtimes refuse there");
  }
}

void dft_axis_to_input(Edit& edit) {
  edit.set_input(2, edit.int_scalar(edit.integer("axis", 1)));
  edit.remove("axis");
}

void dft_axis_to_attribute(Edit& edit) {
  const Integers axis = edit.constant_integers(2, "axis");
  edit.set("axis", edit.from_front(axis.empty() ? -2 : axis[0]));
  edit.set_input(2, kAbsent);
}

void name_modes_for_any_rank(Edit& edit) {
  const std::string_view mode = edit.word("mode", {});
  if (mode.starts_with("bi")) edit.set_word("mode", mode.substr(2));
}

void name_modes_for_images(Edit& edit) {
  if (edit.rank(0) != 4) refuse("its input is not of rank 4");
  const std::string_view mode = edit.word("mode", "nearest");
  if (mode != "nearest") edit.set_word("mode", text("bi{}", mode));
}

void spell_grouped_scales(Edit& edit) {
  scale_each_channel(edit);
  spell_group_normalization(edit);
}

// Since opset 22, ceil_mode adds no window that would start in the padding.
void require_every_window(Edit& edit) {
  if (edit.integer("ceil_mode", 0) == 0) return;
  const Integers kernel = edit.integers("kernel_shape");
  const auto entry = [&](std::string_view name, std::size_t i, std::int64_t fallback) {
    const Integers list = edit.integers(name);
    return i < list.size() ? list[i] : fallback;
  };
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    const Wide window = Wide{kernel[axis] - 1} * entry("dilations", axis, 1) + 1;
    const std::int64_t stride = entry("strides", axis, 1);
    if (Wide{stride} + entry("pads", axis + kernel.size(), 0) <= window) continue;
    const Shape pooled = edit.tensor(edit.node.output(0)).shape;
    const bool is_ranked = axis + 2 < pooled.size() && axis + 2 < edit.shape(0).size();
    const Dim size = is_ranked ? edit.shape(0)[axis + 2] : Dim::unknown();
    const Dim padded = size + entry("pads", axis, 0) + entry("pads", axis + kernel.size(), 0);
    const bool reaches_end =
        is_ranked && proves(at_least((pooled[axis + 2] - 1) * stride + static_cast<std::int64_t>(window), padded));
    if (!reaches_end) refuse("it may have one more window there, which starts in the padding");
  }
}

void drop_dequantized_type(Edit& edit) {
  edit.remove_if("output_dtype", 0);
  edit.remove_if("output_dtype", static_cast<std::int64_t>(edit.operand(1).dtype));
}

// Since opset 24, a mask that is shorter than the keys is padded.
void require_whole_mask(Edit& edit) {
  if (!edit.has(3)) return;
  const auto length = [&](std::size_t i) { return edit.rank(i) < 2 ? Dim::unknown() : edit.shape(i).rbegin()[1]; };
  const Dim keys = edit.has(4) ? length(1) + length(4) : length(1);
  if (edit.rank(3) == 0 || !proves(equal(edit.shape(3).back(), keys))) refuse("its mask may be shorter than its keys");
}

void drop_attention_window(Edit& edit) {
  edit.remove_if("left_window_size", -1);
  edit.remove_if("right_window_size", -1);
}

void require_integer_modulus(Edit& edit) {
  if (edit.integer("fmod", 0) == 0 && is_float(edit.dtype(0))) refuse("floats need 'fmod' there");
}

void require_matrix(Edit& edit) {
  if (edit.rank(0) != 2) refuse("its input is not a matrix");
}

constexpr float kOldHammingAlpha = 25.0F / 46;
constexpr float kOldHammingBeta = 21.0F / 46;

void state_hamming_coefficients(Edit& edit) {
  edit.set(float_attribute("alpha", kOldHammingAlpha));
  edit.set(float_attribute("beta", kOldHammingBeta));
}

void imply_hamming_coefficients(Edit& edit) {
  if (edit.number("alpha", 0) != kOldHammingAlpha || edit.number("beta", 0) != kOldHammingBeta)
    refuse("its coefficients are 25/46 and 21/46 there");
  edit.remove("alpha");
  edit.remove("beta");
}

void imply_variance_epsilon(Edit& edit) {
  constexpr float kImplied = 1e-9F;
  if (edit.number("epsilon", kImplied) == kImplied) edit.remove("epsilon");
}

void axes_to_input(Edit& edit) { list_to_input(edit, "axes", 1); }

constexpr std::string_view kLaterReductions =
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare";

constexpr auto kSteps = std::to_array<Step>({
    {2, "GlobalLpPool LpPool", integer_norm_order},
    {2, "Pad", rename_paddings},
    {4, "Concat", [](Edit& e) { e.set("axis", e.integer("axis", 1)); }},
    {5, "Reshape", [](Edit& e) { list_to_input(e, "shape", 1); }},

    {6,
     "Abs Add BatchNormalization Ceil Clip Div Dropout Elu Exp Floor HardSigmoid InstanceNormalization LeakyRelu Log "
     "Max Mean Min Mul Neg PRelu Reciprocal Relu Reshape Selu Sigmoid Sqrt Sub Sum Tanh",
     [](Edit& e) { e.remove("consumed_inputs"); }},
    {6, "Cast", name_type_by_number},
    {6, "Selu", state_selu_defaults},

    {7, "Add And Div Equal Greater Less Mul Or Pow Sub Xor", align_legacy_broadcast},
    {7, "BatchNormalization Dropout", [](Edit& e) { e.remove("is_test"); }},
    {7, "Gemm", [](Edit& e) { e.remove("broadcast"); }},
    {7, "GRU LSTM RNN", [](Edit& e) { e.remove("output_sequence"); }},
    {7, "PRelu", align_legacy_slope},
    {7, "Upsample", list_upsample_scales},

    {8, "Max Mean Min Sum", nullptr, require_same_shapes},
    {8, "MaxPool", nullptr, [](Edit& e) { e.remove("storage_order"); }},

    {9, "BatchNormalization", drop_spatial},
    {9, "MeanVarianceNormalization", list_normalized_axes, [](Edit&) { refuse("it was experimental there"); }},
    {9, "Scan", drop_scan_batch, [](Edit&) { refuse("it has a batch axis there"); }},
    {9, "Upsample", scales_to_input, scales_to_attribute},

    {10, "Affine Crop DynamicSlice ImageScaler ParametricSoftplus Scale ScaledTanh", spell_experimental},
    {10, "AveragePool MaxPool", nullptr, drop_pool_options},
    {10, "Dropout", drop_dropout_options, drop_dropout_options},
    {10, "Slice", slice_bounds_to_inputs, slice_bounds_to_attributes},
    {10, "ThresholdedRelu", nullptr, spell_thresholded_relu},
    {10, "TopK", k_to_input, k_to_attribute},
    {10, "Upsample", [](Edit& e) { e.become("Resize"); }},
    {10, "Resize", nullptr, resize_to_upsample},

    {11, "ArgMax ArgMin Compress Concat Flatten Hardmax LogSoftmax ReduceSum Slice Softmax Split Squeeze Unsqueeze",
     nullptr, count_axes_from_front},
    {11, kLaterReductions, nullptr, count_axes_from_front},
    {11, "Clip", clip_bounds_to_inputs, clip_bounds_to_attributes},
    {11, "DepthToSpace", nullptr, [](Edit& e) { e.remove_if("mode", "DCR"); }},
    {11, "Gemm", nullptr, give_gemm_a_bias},
    {11, "Pad", pads_to_inputs, pads_to_attributes},
    {11, "Resize", state_resize_modes, imply_resize_modes},
    {11, "Scatter", [](Edit& e) { e.become("ScatterElements"); }},
    {11, "ScatterElements", nullptr, [](Edit& e) { e.become("Scatter"); }},
    {11, "TopK", nullptr, drop_top_k_options},

    {12, "ArgMax ArgMin", nullptr, [](Edit& e) { e.remove_if("select_last_index", 0); }},
    {12, "Celu", nullptr, spell_celu},
    {12, "Constant", nullptr, constant_as_tensor},
    {12, "Dropout", drop_dropout_options, drop_dropout_options},
    {12, "GatherND", nullptr, [](Edit& e) { e.remove_if("batch_dims", 0); }},
    {12, "GreaterOrEqual LessOrEqual", nullptr, spell_or_equal},

    {13, "DequantizeLinear QuantizeLinear", nullptr, drop_quantization_axis},
    {13, "Hardmax LogSoftmax Softmax", softmax_on_one_axis, softmax_on_last_axis},
    {13, "ReduceSum", axes_to_input, reduced_axes_to_attribute},
    {13, "Resize", omit_empty_resize_inputs, fill_resize_inputs},
    {13, "Split", [](Edit& e) { list_to_input(e, "split", 1); }, [](Edit& e) { input_to_list(e, "split", 1); }},
    {13, "Squeeze Unsqueeze", axes_to_input, [](Edit& e) { input_to_list(e, "axes", 1); }},

    {14, "BatchNormalization", state_training_mode, [](Edit& e) { e.remove_if("training_mode", 0); }},
    {14, "GRU LSTM RNN", nullptr, [](Edit& e) { e.remove_if("layout", 0); }},
    {14, "HardSwish", nullptr, spell_hard_swish},
    {14, "Reshape", nullptr, drop_allowzero},
    {14, "Trilu", nullptr, spell_trilu},

    {15, "CastLike", nullptr, spell_cast_like},
    {15, "Shape", nullptr, spell_shape_range},

    {16, "RoiAlign", state_roi_offset, imply_roi_offset},
    {16, "ScatterElements ScatterND", nullptr, [](Edit& e) { e.remove_if("reduction", "none"); }},

    {17, "LayerNormalization", nullptr, spell_layer_normalization},

    {18, "GroupNormalization", nullptr, spell_grouped_scales},
    {18, "LpPool", nullptr, drop_pool_options},
    {18, "Mish", nullptr, spell_mish},
    {18, "Pad", nullptr, pad_every_axis},
    {18, kLaterReductions, axes_to_input, reduced_axes_to_attribute},
    {18, "Resize", nullptr, resize_every_axis},
    {18, "ScatterElements ScatterND", nullptr, forbid_extreme_reductions},
    {18, "Split", count_split_outputs, list_split_sizes},

    {19, "AveragePool", nullptr, drop_average_dilations},
    {19, "Cast CastLike QuantizeLinear", nullptr, [](Edit& e) { e.remove("saturate"); }},
    {19, "Pad", nullptr, [](Edit& e) { forbid_word(e, "mode", "wrap"); }},
    {19, "Resize", nullptr, [](Edit& e) { forbid_word(e, "coordinate_transformation_mode", "half_pixel_symmetric"); }},

    {20, "DFT", dft_axis_to_input, dft_axis_to_attribute},
    {20, "Gelu", nullptr, spell_gelu},
    {20, "GridSample", name_modes_for_any_rank, name_modes_for_images},

    {21, "DequantizeLinear QuantizeLinear", nullptr, drop_quantization_options},
    {21, "GroupNormalization", scale_each_channel, spell_group_normalization},

    {22, "AveragePool MaxPool", nullptr, require_every_window},

    {23, "DequantizeLinear", nullptr, drop_dequantized_type},
    {23, "QuantizeLinear", nullptr, [](Edit& e) { e.remove_if("precision", 0); }},
    {23, "RMSNormalization", nullptr, spell_rms_normalization},

    {24, "Attention", nullptr, require_whole_mask},
    {24, "Cast CastLike", nullptr, [](Edit& e) { e.remove("round_mode"); }},
    {24, "Swish", nullptr, spell_swish},

    {25, "Attention", nullptr, drop_attention_window},
    {27, "Range", nullptr, [](Edit& e) { e.remove("stash_type"); }},
    {28, "Mod", nullptr, require_integer_modulus},
    {28, "SpaceToDepth", nullptr, [](Edit& e) { e.remove_if("mode", "DCR"); }},

    {29, "CausalConvWithState", nullptr, [](Edit& e) { e.remove_if("dilation", 1); }},
    {29, "Gemm", nullptr, require_matrix},
    {29, "HammingWindow", state_hamming_coefficients, imply_hamming_coefficients},
    {29, "LinearAttention", nullptr, [](Edit& e) { e.remove_if("v_num_heads", 0); }},
    {29, "MeanVarianceNormalization", nullptr, imply_variance_epsilon},
});
static_assert(std::ranges::is_sorted(kSteps, {}, &Step::opset));

}  // namespace

std::span<const Step> all_steps() { return kSteps; }

}  // namespace slicewise::convert
