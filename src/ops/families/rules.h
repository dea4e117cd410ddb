// The families of rules, and the rules that more than one family uses.
#pragma once

#include "ops/operators.h"
#include "ops/values.h"

namespace slicewise::rules {

Family elementwise_family();
Family reshaping_family();
Family slicing_family();
Family indexing_family();
Family generating_family();
Family reducing_family();
Family matrix_family();
Family convolution_family();
Family image_family();
Family layer_family();
Family quantization_family();
Family signal_family();
Family value_dependent_family();
Family sequence_family();
Family control_flow_family();
Family ml_family();
Family preview_family();
Family training_family();
Family microsoft_family();
Family microsoft_attention_family();
Family microsoft_packed_family();
Family microsoft_recurrent_family();
Family microsoft_text_family();
Family microsoft_search_family();
Family blocked_layout_family();
Family experimental_family();
Family tensorrt_family();

/// Which of a tensor's counts a symbol stands for, so that nodes that count the same share it.
enum Count : std::uint32_t { kNonzeroCount = 1, kSequenceLength, kIterationCount };

/// Every output has the shape of input 0.
void infer_same_shape(Op& op);
void infer_if(Op& op);
void infer_loop(Op& op);
void infer_scan(Op& op);
void infer_range(Op& op);
void infer_pad(Op& op);
void infer_gather(Op& op);
void infer_gather_nd(Op& op);
void infer_conv(Op& op);
void infer_pool(Op& op);
void infer_global_pool(Op& op);
void infer_grid_sample(Op& op);
void infer_layer_normalization(Op& op);
void infer_quantize(Op& op);
void infer_dequantize(Op& op);
void infer_linear_attention(Op& op);
void infer_causal_conv(Op& op);
void infer_rotary_embedding(Op& op);
void infer_microsoft_rotary_embedding(Op& op);

Dims matmul_shape(Op& op, Shape a, Shape b);
Dims gemm_shape(Op& op, std::size_t a, std::size_t b, std::size_t bias);
/// Shapes are channels first.
Dims conv_shape(Op& op, Shape x, Shape weights);
Dims pool_shape(Op& op, Shape x);
/// How many requests are packed along one axis, by input `offsets`, which holds where each starts and the last ends.
Dim packed_batch_size(Op& op, std::size_t offsets);
/// How many steps of its state a node records for speculative decoding.
Dim state_update_capacity(const Op& op);
Dims concat_shape(Op& op, std::span<const Shape> parts, std::size_t axis);
/// `hidden` is the size of the state.
void set_recurrent_outputs(Op& op, Dim directions, Dim hidden);
/// The statistics of a normalisation over the axes from `axis` on.
Dims statistics_shape(Shape x, std::size_t axis);

/// The attribute as an element type, if it is given and is not 0.
std::optional<DType> dtype_attribute(const Op& op, std::string_view name);
/// What holds of a value that is one of two. `pick` joins two dims.
Tensor join_tensors(Knowledge& knowledge, const Tensor& a, const Tensor& b, const std::function<Dim(Dim, Dim)>& pick);
/// For `join_tensors`: the dim if both are the same, else unknown.
Dim if_equal(Dim a, Dim b);

/// The arithmetic of an elementwise operator on two elements, as a tensor of `dtype` holds them.
enum class Arithmetic : std::uint8_t { Add, Sub, Mul, Div, Min, Max };
Element compute(Op& op, Arithmetic arithmetic, Element a, Element b, DType dtype);
/// The value if the integer type holds it. Past the type's range it would wrap, so it is then unknown.
Dim fit(Op& op, Dim value, DType dtype);

}  // namespace slicewise::rules
