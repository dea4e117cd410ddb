// The families of rules, and the rules that more than one family uses.
#pragma once

#include "infer/operators.h"
#include "infer/values.h"

namespace slicewise::rules {

using Operators = std::span<const Operator>;

Operators elementwise_operators();
Operators reshaping_operators();
Operators slicing_operators();
Operators indexing_operators();
Operators generating_operators();
Operators reducing_operators();
Operators matrix_operators();
Operators convolution_operators();
Operators image_operators();
Operators layer_operators();
Operators quantization_operators();
Operators signal_operators();
Operators value_dependent_operators();
Operators sequence_operators();
Operators control_flow_operators();
Operators ml_operators();
Operators preview_operators();
Operators training_operators();
Operators microsoft_operators();
Operators microsoft_attention_operators();
Operators microsoft_packed_operators();
Operators microsoft_recurrent_operators();
Operators microsoft_text_operators();
Operators microsoft_search_operators();
Operators blocked_layout_operators();
Operators experimental_operators();
Operators tensorrt_operators();

/// Every output has the shape of input 0.
void infer_same_shape(Op& op);
void infer_call(Op& op);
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
Tensor join_tensors(Inference& inference, const Tensor& a, const Tensor& b, const std::function<Dim(Dim, Dim)>& pick);
/// For `join_tensors`: the dim if both are the same, else unknown.
Dim if_equal(Dim a, Dim b);

/// The arithmetic of an elementwise operator on two elements, as a tensor of `dtype` holds them.
enum class Arithmetic : std::uint8_t { Add, Sub, Mul, Div, Min, Max };
Dim compute(Op& op, Arithmetic arithmetic, Dim a, Dim b, DType dtype);
/// The value if the integer type holds it. Past the type's range it would wrap, so it is then unknown.
Dim fit(Op& op, Dim value, DType dtype);

}  // namespace slicewise::rules
