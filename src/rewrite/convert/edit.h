// One node on its way from one opset to another.
#pragma once

#include "infer/inference.h"
#include "ir/attributes.h"
#include "ops/signature.h"

namespace slicewise::convert {

/// The nodes that a step adds are written in this opset, and then converted like any other.
inline constexpr std::int64_t kSpellingOpset = 18;

/// A node has no exact spelling in the target opset.
struct Refusal {
  std::string why;
};

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> why, Args&&... arguments) {
  throw Refusal{format_arguments(why, fmt::make_format_args(arguments...))};
}

/// What the edits of one model share.
struct Conversion {
  Model& model;
  Inference& inference;
  std::int64_t target;
  HashSet<ValueId> read{};
  /// A value of unknown type is taken to have any of these.
  std::vector<OperandType> types_in_use{};

  /// Learns the outputs of a node that is spelled in this opset.
  void infer(const Node& node, std::int64_t opset) const;
};

class Edit {
 public:
  Edit(Conversion& conversion, Graph& graph, Node& node);

  // Attributes. One that refers to a function's caller cannot be read.
  const Attribute* attribute(std::string_view name) const;
  std::int64_t integer(std::string_view name, std::int64_t fallback) const;
  float number(std::string_view name, float fallback) const;
  std::string_view word(std::string_view name, std::string_view fallback) const;
  Integers integers(std::string_view name) const;
  void set(const Attribute& attribute);
  void set(std::string_view name, std::int64_t value) { set(int_attribute(name, value)); }
  void set_word(std::string_view name, std::string_view value) { set(string_attribute(arena(), name, value)); }
  void set_list(std::string_view name, const Integers& values) { set(list(name, values)); }
  void remove(std::string_view name);
  /// Removes an attribute that has its neutral value, in each element if it is a list.
  void remove_if(std::string_view name, std::int64_t neutral);
  void remove_if(std::string_view name, std::string_view neutral);

  // Operands.
  bool has(std::size_t i) const { return node.input(i) != kAbsent; }
  ValueId input(std::size_t i) const;
  void set_input(std::size_t i, ValueId id);
  void keep_inputs(std::size_t count);
  void keep_outputs(std::size_t count);
  bool is_read(std::size_t output) const { return conversion_.read.contains(node.output(output)); }

  // What is known of the operands. Those that do not return an optional refuse if it is not known.
  Tensor tensor(ValueId id) const;
  Tensor operand(std::size_t i) const { return tensor(node.input(i)); }
  DType dtype(std::size_t i) const;
  Shape shape(std::size_t i) const;
  std::int64_t rank(std::size_t i) const { return std::ssize(shape(i)); }
  /// Counts an axis of input 0 from the front.
  std::int64_t from_front(std::int64_t axis) const;
  std::optional<Integers> known_integers(std::size_t i) const;
  std::optional<std::vector<float>> known_floats(std::size_t i) const;
  Integers constant_integers(std::size_t i, std::string_view what) const;
  /// Absent, or without elements.
  bool is_empty(std::size_t i) const { return !has(i) || contains(operand(i).shape, Dim(0)); }

  // New values.
  ValueId constant(const Literal& contents);
  ValueId int_list(const Integers& values);
  ValueId int_scalar(std::int64_t value);
  ValueId float_list(std::span<const float> values);
  /// A number of the type of `like`.
  ValueId scalar(double value, ValueId like);
  ValueId cast(ValueId id, DType dtype);
  Attribute list(std::string_view name, const Integers& values) const { return ints_attribute(arena(), name, values); }
  /// Adds a node, in kSpellingOpset. It goes before the edited one, or after it once `take_output` was called.
  ValueId emit(std::string_view op_type, std::initializer_list<ValueId> inputs,
               std::initializer_list<Attribute> attributes = {});

  // Results.
  /// Makes the node write a new value, from which later nodes compute its output.
  ValueId take_output(std::size_t i = 0);
  /// Makes the last node added write the output that was last taken.
  void give_output();
  /// Makes `result`, which nothing else reads, one of the outputs of a node that is being replaced.
  void replace_output(std::size_t i, ValueId result);
  /// The same for the first output. The edited node goes.
  void replace_by(ValueId result);

  void become(std::string_view op_type);
  bool is_replaced() const { return is_replaced_; }
  std::int64_t target() const { return conversion_.target; }
  Arena& arena() const { return conversion_.model.arena; }

  Node& node;
  const std::string_view original_operator = node.op_type;
  std::vector<Node*> before;
  std::vector<Node*> after;

 private:
  ValueId add_value();
  Node& add_node(std::string_view op_type, std::span<const ValueId> inputs, std::span<const Attribute> attributes);
  void write_to(Node& writer, std::size_t i, ValueId id);

  Conversion& conversion_;
  Graph& graph_;
  ValueId taken_ = kAbsent;
  bool is_replaced_ = false;
};

}  // namespace slicewise::convert
