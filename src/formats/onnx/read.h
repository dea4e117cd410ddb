// Bytes to graph. Weights are never copied.
#pragma once

#include "ir/graph.h"
#include "formats/onnx/files.h"

namespace slicewise::onnx {

/// Throws InputError for what is no readable ONNX file, and ModelError for a faulty graph.
void read_model(const Source& source, Model& model);

/// Says what kind of file this is, as "a Git LFS pointer ...", if it is one that people mistake for ONNX.
std::optional<std::string_view> recognize_other_format(std::string_view bytes);

struct NamedLiteral {
  std::string_view name;
  Literal* literal = nullptr;
};

NamedLiteral read_tensor(std::string_view record, Model& model);
NamedLiteral read_sparse_tensor(std::string_view record, Model& model);
ValueType read_type(std::string_view record, Arena& arena);

}  // namespace slicewise::onnx
