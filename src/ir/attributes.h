// New attributes. Lists and texts are copied into the arena; `name` must outlive the model, as a literal does.
#pragma once

#include "ir/graph.h"

namespace slicewise {

Attribute int_attribute(std::string_view name, std::int64_t value);
Attribute float_attribute(std::string_view name, float value);
Attribute string_attribute(Arena& arena, std::string_view name, std::string_view value);
Attribute ints_attribute(Arena& arena, std::string_view name, std::span<const std::int64_t> values);
Attribute floats_attribute(Arena& arena, std::string_view name, std::span<const float> values);
Attribute strings_attribute(Arena& arena, std::string_view name, std::span<const std::string_view> values);
Attribute type_attribute(Arena& arena, std::string_view name, const ValueType& type);
/// `literal` and `graph` must be the model's own.
Attribute tensor_attribute(std::string_view name, const Literal& literal);
Attribute graph_attribute(std::string_view name, Graph& graph);

}  // namespace slicewise
