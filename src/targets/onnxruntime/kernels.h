// Where the runtime lacks a kernel that ONNX's text allows.
#pragma once

#include "ir/graph.h"

namespace slicewise::target {

inline constexpr std::string_view kNoKernel = "onnxruntime has no kernel for it there";

/// Whether it cannot run the operator at this opset, on this type of first input, though it can at another.
bool lacks_kernel(std::string_view op_type, DType dtype, std::int64_t opset);

inline bool loses_kernel(std::string_view op_type, DType dtype, std::int64_t from, std::int64_t to) {
  return lacks_kernel(op_type, dtype, to) && !lacks_kernel(op_type, dtype, from);
}

}  // namespace slicewise::target
