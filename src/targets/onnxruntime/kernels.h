// Where the runtime lacks a kernel that ONNX's text allows.
#pragma once

#include "infer/inferred.h"

namespace slicewise::target {

inline constexpr std::string_view kNoKernel = "onnxruntime has no kernel for it there";
inline constexpr std::string_view kCrashes = "in float16 it would crash onnxruntime's optimiser";

/// Whether it cannot run the operator at this opset, on this type of first input, though it can at another.
bool lacks_kernel(std::string_view op_type, DType dtype, std::int64_t opset);

inline bool loses_kernel(std::string_view op_type, DType dtype, std::int64_t from, std::int64_t to) {
  return lacks_kernel(op_type, dtype, to) && !lacks_kernel(op_type, dtype, from);
}

inline constexpr std::string_view kRequantizes =
    "it moves dequantised int8 data, on which onnxruntime's optimiser fails from opset 21 on";

/// A node that would make it refuse the model, for that reason, at opset `to` but not at `from`. Else null.
const Node* find_requantized(const Inferred& inferred, std::int64_t from, std::int64_t to);

/// Whether it adds the operator to ONNX's domain at this opset. Signatures admit it, but onnx.checker does not.
bool is_extension(std::string_view op_type, std::int64_t opset);

/// Whether it crashes on loading a model in which this Transpose has float16 and this node reads it.
bool crashes_in_float16(const Inferred& inferred, const Node& transpose, const Node& reader);

/// Whether it fails on this use of an operator that has a float16 form.
bool fails_in_float16(const Inferred& inferred, const Node& node);

/// The nodes of a spelled-out layer normalisation that ends in this Add, from the mean on; else none. It fuses them
/// across any Casts, and then refuses the model unless the data and the scale have one type.
SmallVector<Node*> fused_normalization(const Model& model, Node& last);

}  // namespace slicewise::target
