// What each version of an operator takes and gives. The text is parsed only when it is asked for.
//
// A row of a family's signatures is a list of clauses, each ended by ';'. "13:" starts the version of opset 13, which
// is the one before it with these changes:
//
//   X: T, B?: T, rest*: T -> Y: int64   All inputs and outputs. ? is optional, * any number, and + one or more.
//                                       The operands of `rest*: any T` may differ in type.
//   T = floats int32 seq/bool           A type variable; += adds to it. signature.cpp lists the groups, such as floats.
//   with axis: int, pads?: ints >= 0    Attributes that are new or changed. `mode?: a|b` lists the legal values, and
//                                       `...` admits any other attribute.
//   without axes, split                 Attributes that are gone.
//   removed                             The operator is gone. A later version starts afresh.
#pragma once

#include "ir/graph.h"

namespace slicewise {

/// A value's type without its shape.
struct OperandType {
  Container container = Container::Tensor;
  DType dtype = DType::Undefined;
  DType key = DType::Undefined;  ///< Of a map.

  friend bool operator==(const OperandType&, const OperandType&) = default;
};

/// As "float32" or "sequence of int64".
std::string to_string(const OperandType& type);

struct Parameter {
  enum class Count : std::uint8_t { One, Optional, AnyNumber, OneOrMore };

  std::string_view name;
  Count count = Count::One;
  /// Operands with the same variable have the same type. Empty if this one is tied to no other.
  std::string_view variable;
  std::vector<OperandType> types;

  bool takes(const OperandType& type) const { return contains(types, type); }
  bool takes(DType dtype) const { return takes(OperandType{.dtype = dtype}); }
  bool is_variadic() const { return count == Count::AnyNumber || count == Count::OneOrMore; }
};

/// An operator's inputs, or its outputs.
struct Parameters {
  std::vector<Parameter> list;

  /// The one that operand `i` is for; null if there is none.
  const Parameter* at(std::size_t i) const;
  /// The fewest operands, counting those that are left out by an empty name.
  std::size_t fewest() const;
};

struct AttributeSignature {
  std::string_view name;
  AttributeType type = AttributeType::Undefined;
  bool required = false;
  std::optional<std::int64_t> least;      ///< Of an integer, or of each in a list.
  std::vector<std::string_view> choices;  ///< The legal values as text; empty if they are not listed.
};

struct Signature {
  std::int64_t since = 0;
  Parameters inputs;
  Parameters outputs;
  std::vector<AttributeSignature> attributes;
  bool takes_other_attributes = false;
  bool removed = false;

  const AttributeSignature* attribute(std::string_view name) const;
};

/// Signatures of ai.onnx start here, as onnxruntime's support does.
inline constexpr std::int64_t kOldestSignedOpset = 7;

/// Every version of an operator, oldest first. Empty if no signature describes it.
std::span<const Signature> signature_history(std::string_view domain, std::string_view name);
/// Null if the opset lacks the operator, or no signature describes it.
const Signature* find_signature(std::string_view domain, std::string_view name, std::int64_t opset);

/// As signatures spell it: "ints".
std::string_view name_of(AttributeType type);

}  // namespace slicewise
