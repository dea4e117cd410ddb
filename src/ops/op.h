// What an operator's rule sees of one node, and how it answers.
#pragma once

#include <array>

#include "ops/engine.h"
#include "ops/knowledge.h"

namespace slicewise {

/// A node fails for every input that the facts allow. Inside a branch, that only rules the branch out.
class CannotRun : public ModelError {
 public:
  CannotRun(const std::string& message, const Node* failing) : ModelError(message), node(failing) {}
  const Node* node;
};

/// Ends a rule that needs something unknown. Outputs that it has not set keep their element types only.
struct Undetermined {};

/// What an axis that is named twice does.
enum class Repeats : std::uint8_t { Fail, AreUndefined };

class Op {
 public:
  Op(Knowledge& knowledge, Engine& engine, const Node& subject, const Graph& graph);

  // Inputs.
  std::size_t input_count() const { return inputs_.size(); }
  bool has(std::size_t i) const { return node.input(i) != kAbsent; }
  const Tensor& input(std::size_t i) const;
  void set_input(std::size_t i, const Tensor& tensor) { inputs_[i] = tensor; }
  Shape shape(std::size_t i) const;
  /// Also requires a rank from `least` to `most`.
  Shape shape(std::size_t i, std::size_t least, std::size_t most = kMaxRank);
  template <std::size_t Rank>
  std::array<Dim, Rank> dims(std::size_t i) {
    std::array<Dim, Rank> result;
    std::ranges::copy(shape(i, Rank, Rank), result.begin());
    return result;
  }
  /// The elements, with a symbol for each that is unknown. Floats are cut towards zero.
  Dims elements(std::size_t i);
  Dim scalar(std::size_t i);
  /// The elements, which must be numbers for the rule to go on.
  Integers constants(std::size_t i);
  Real real(std::size_t i, std::size_t index = 0) const;
  /// The least and greatest element, if known.
  std::optional<Extremes> extremes(std::size_t i) const;

  /// A tensor that an attribute holds.
  Tensor load(const Literal& literal) { return knowledge_.load(literal, node.outputs[0]); }
  /// Whether the value comes from tensors' sizes alone, and so may be assumed not to overflow.
  bool is_size(Dim value) const { return knowledge_.is_size(value); }

  // Attributes. One without a fallback must be present.
  const Attribute* attribute(std::string_view name, AttributeType type) const;
  const Attribute& required(std::string_view name, AttributeType type) const;
  std::int64_t integer(std::string_view name) const { return required(name, AttributeType::Int).integer; }
  std::int64_t integer(std::string_view name, std::int64_t fallback) const;
  std::int64_t positive(std::string_view name, std::optional<std::int64_t> fallback = std::nullopt) const;
  bool flag(std::string_view name, bool fallback = false) const { return integer(name, fallback ? 1 : 0) != 0; }
  std::string_view word(std::string_view name, std::string_view fallback = {}) const;
  std::span<const std::int64_t> integers(std::string_view name) const;
  /// The length of a list of any type; 0 if absent.
  std::int64_t list_length(std::string_view name) const;
  /// A list that later opsets moved from an attribute to input `i`.
  std::optional<Dims> list(std::string_view name, std::size_t i);
  const Graph& subgraph(std::string_view name) const { return *required(name, AttributeType::Graph).graph; }

  /// Checks an axis and counts a negative one from the end.
  std::size_t axis(std::int64_t axis, std::size_t rank);
  /// Distinct axes. They must be numbers for the rule to go on.
  SmallVector<std::size_t> axes(std::span<const Dim> axes, std::size_t rank, Repeats repeats = Repeats::Fail);

  // Preconditions. Each is checked, and then known; the message says what went wrong.
  template <class... Args>
  void require_any(const Clause& clause, fmt::format_string<Args...> message, Args&&... arguments) {
    if (!knowledge_.facts().assume(clause, node.id))
      cannot_run(format_arguments(message, fmt::make_format_args(arguments...)));
  }
  template <class... Args>
  void require(const Condition& condition, fmt::format_string<Args...> message, Args&&... arguments) {
    if (!proves(condition)) require_any({condition}, message, std::forward<Args>(arguments)...);
  }
  /// Returns the better known of the two.
  Dim require_equal(Dim a, Dim b, std::string_view what);
  void require_broadcasts_to(Shape from, Shape to);
  Dim broadcast(Dim a, Dim b);
  Dims broadcast(Shape a, Shape b);
  [[noreturn]] void cannot_run(std::string_view why) const;
  /// The node breaks its operator's schema, whatever the inputs.
  [[noreturn]] void malformed(std::string_view why) const;

  // Unknowns.
  /// An unknown dim, with why.
  Dim unknown(Reason reason);
  [[noreturn]] void give_up(Reason reason);
  /// A size from `least` to `most` that depends on values. Nodes that name the same `subject` share it.
  Dim value_dependent(Dim least, Dim most, ValueId subject = kAbsent, std::uint32_t index = 0);
  /// The dim if ONNX's text and onnxruntime agree on it, else unknown and a hazard.
  Dim agreed(Dim by_specification, Dim by_onnxruntime, std::string_view hazard);
  void note_hazard(std::string description) { knowledge_.note_hazard(node, std::move(description)); }
  /// What the result rests on. False if one of the ranges is about data, which may lie in none.
  [[nodiscard]] bool note_ranges(std::span<const ExactRange> ranges) { return knowledge_.note_ranges(node, ranges); }
  Dim to_integer(const Real& real, Rounding rounding);

  // Outputs. Those that the node lacks are ignored.
  std::size_t output_count() const { return node.outputs.size(); }
  Tensor& output(std::size_t i);
  void set(std::size_t i, Shape shape);
  void set(std::size_t i, std::initializer_list<Dim> shape) { set(i, Shape(shape.begin(), shape.size())); }
  void set_values(std::size_t i, std::span<const Dim> values);
  void set_elements(std::size_t i, std::span<const Element> elements);
  /// A float as an element.
  Element keep(const Real& real) { return knowledge_.keep(real); }
  /// Memory that lasts as long as the tensors do.
  Arena& arena() { return knowledge_.arena(); }
  /// The element count of output `i`, if it is small enough to carry values.
  std::optional<std::size_t> small_output(std::size_t i = 0);
  /// Output 0 has the elements of input 0, in their order, with this shape.
  void reshape(Shape shape);
  void finish();

  // For the few rules that look beyond their node: into its subgraphs, or at what made an operand.
  Knowledge& knowledge() const { return knowledge_; }
  Engine& engine() const { return engine_; }
  const Model& model() const { return knowledge_.model(); }

  const Node& node;
  const std::int64_t opset;

 private:
  Cause inherited_cause(bool of_values) const;

  Knowledge& knowledge_;
  Engine& engine_;
  SmallVector<Tensor, 5> inputs_;
  SmallVector<Tensor, 2> outputs_;
  Tensor ignored_;
  Cause cause_;
};

}  // namespace slicewise
