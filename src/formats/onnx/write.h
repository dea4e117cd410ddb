// Graph to bytes. What slicewise did not change, unknown fields included, passes through.
#pragma once

#include "ir/graph.h"
#include "formats/onnx/external_data.h"
#include "formats/onnx/rope.h"

namespace slicewise::onnx {

/// The pieces refer to the model's source and to `arena`.
Rope write_model(const Model& model, const Relocations& relocations, Arena& arena);

/// A TypeProto for `type` that keeps what else `old` held, such as denotations.
std::string write_type(const ValueType& type, std::string_view old);

}  // namespace slicewise::onnx
