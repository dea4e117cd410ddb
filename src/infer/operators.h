// The table of operators.
#pragma once

#include <vector>

#include "infer/op.h"

namespace slicewise {

/// Where an output's element type comes from. It is set before the rule runs, so it survives an unknown rank.
struct TypeSource {
  int input = -1;
  DType fixed = DType::Undefined;

  constexpr TypeSource() = default;
  constexpr TypeSource(DType dtype) : fixed(dtype) {}
};

constexpr TypeSource like(int input) {
  TypeSource source;
  source.input = input;
  return source;
}

/// The rule sets the type itself, and runs even when input 0 has no rank.
inline constexpr TypeSource kByRule{};
inline constexpr int kMany = 1 << 30;

struct Arity {
  int least_inputs = 1;
  int most_inputs = 1;
  int most_outputs = 1;
};

struct Operator {
  std::string_view names;  ///< Separated by spaces.
  Arity arity;
  std::array<TypeSource, 4> types;  ///< Of each output; the last one given repeats.
  void (*rule)(Op&) = nullptr;
  int since = 1;      ///< The first opset in which the operator means what the rule says.
  int until = kMany;  ///< The last.
};

struct OperatorFamily {
  std::string_view domain;
  std::span<const Operator> operators;
};

/// The newest opset of a domain whose operators the rules have been checked against. 0 for an unknown domain.
std::int64_t newest_opset(std::string_view domain);
/// The version that the graph imports. If it imports none, onnxruntime takes the newest.
inline std::int64_t opset_in_force(const Graph& graph, std::string_view domain = {}) {
  const std::int64_t imported = graph.opset(domain);
  return imported != 0 ? imported : newest_opset(domain);
}
std::span<const OperatorFamily> operator_families();
const Operator* find_operator(std::string_view domain, std::string_view name);

/// Defines the node's outputs.
void apply_rule(Op& op);

}  // namespace slicewise
