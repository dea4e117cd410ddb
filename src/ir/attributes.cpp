#include "ir/attributes.h"

namespace slicewise {

Attribute int_attribute(std::string_view name, std::int64_t value) {
  return {.name = name, .type = AttributeType::Int, .integer = value};
}

Attribute float_attribute(std::string_view name, float value) {
  return {.name = name, .type = AttributeType::Float, .number = value};
}

Attribute string_attribute(Arena& arena, std::string_view name, std::string_view value) {
  return {.name = name, .type = AttributeType::String, .text = arena.copy_text(value)};
}

Attribute ints_attribute(Arena& arena, std::string_view name, std::span<const std::int64_t> values) {
  return {.name = name, .type = AttributeType::Ints, .integers = arena.copy(values)};
}

Attribute floats_attribute(Arena& arena, std::string_view name, std::span<const float> values) {
  const std::int64_t length = std::ssize(values);
  const std::string_view bytes(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  const Literal list{.dtype = DType::Float, .dims = {arena.make(length), 1}, .bytes = arena.copy_text(bytes)};
  return {.name = name, .type = AttributeType::Floats, .integer = length, .literal = arena.make(list)};
}

Attribute strings_attribute(Arena& arena, std::string_view name, std::span<const std::string_view> values) {
  const std::span<std::string_view> texts = arena.copy(values);
  for (std::string_view& each : texts) each = arena.copy_text(each);
  return {.name = name, .type = AttributeType::Strings, .integer = std::ssize(values), .texts = texts};
}

Attribute type_attribute(Arena& arena, std::string_view name, const ValueType& type) {
  ValueType* kept = arena.make(type);
  if (type.shape) kept->shape = arena.copy(*type.shape);
  return {.name = name, .type = AttributeType::Type, .value_type = kept};
}

Attribute tensor_attribute(std::string_view name, const Literal& literal) {
  const AttributeType type = literal.is_sparse ? AttributeType::SparseTensor : AttributeType::Tensor;
  return {.name = name, .type = type, .literal = &literal};
}

Attribute graph_attribute(std::string_view name, Graph& graph) {
  return {.name = name, .type = AttributeType::Graph, .graph = &graph};
}

}  // namespace slicewise
