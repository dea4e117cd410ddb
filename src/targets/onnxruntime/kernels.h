// Where the runtime lacks a kernel that ONNX's text allows.
#pragma once

#include "ir/graph.h"

namespace slicewise::target {

inline constexpr std::string_view kNoKernel = "onnxruntime has no kernel for it there";

/// Whether it runs the operator on this type of first input at one opset, and not at the other.
bool loses_kernel(std::string_view op_type, DType dtype, std::int64_t from, std::int64_t to);

}  // namespace slicewise::target
