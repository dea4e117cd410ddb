// Adds nodes to a graph, for the transforms that write a whole graph anew. `simplify` tidies up after them.
#pragma once

#include "infer/inference.h"
#include "ir/attributes.h"
#include "slice/pieces.h"

namespace slicewise::rewrite {

/// What it writes needs this opset.
inline constexpr std::int64_t kOldestBuiltOpset = 11;

class Builder {
 public:
  /// The symbols of the main graph's inputs can be spelled from the start.
  Builder(Model& target, const Inferred& inferred);

  /// Places a copy of the node in the current graph.
  Node& place(const Node& node);
  /// A value of the current graph, still without a producer. It gets a name at the end if it has none.
  ValueId add_value(std::string_view name = {});
  ValueId add(std::string_view op_type, std::span<const ValueId> inputs, std::span<const Attribute> attributes = {});
  ValueId add(std::string_view op_type, std::initializer_list<ValueId> inputs,
              std::initializer_list<Attribute> attributes = {}) {
    return add(op_type, std::span(inputs.begin(), inputs.size()), std::span(attributes.begin(), attributes.size()));
  }
  /// Makes an Identity the producer of an existing value.
  void assign(ValueId result, ValueId source);

  /// Says where a symbol's size can be read.
  void bind(Dim symbol, ValueId input, std::size_t axis) { sources_.try_emplace(symbol, input, axis); }
  bool can_spell(std::span<const Dim> dims) const;
  /// An int64 vector. Throws Undetermined unless it can be spelled.
  ValueId sizes(std::span<const Dim> dims);
  ValueId scalar(Dim dim) { return add("Reshape", {sizes(Dims{dim}), sizes({})}); }

  /// Gives the result of a Shape or Size a producer that does not read the measured tensor.
  void assign_sizes(ValueId result, const Tensor& known);

  ValueId reshape(ValueId id, Shape shape);
  ValueId transpose(ValueId id, const Integers& order) { return add("Transpose", {id}, {list("perm", order)}); }
  /// The windows step forwards, and lie within the axes of `shape`.
  ValueId slice(ValueId id, Shape shape, std::span<const Window> windows);
  Attribute list(std::string_view name, std::span<const std::int64_t> values) {
    return ints_attribute(model.arena, name, values);
  }

  /// Puts the main graph in order, and names the new values.
  void finish();

  Model& model;
  Graph* graph;

 private:
  ValueId constant(std::span<const Dim> numbers);
  ValueId spell(Dim dim);
  ValueId spell(const Atom& atom);
  ValueId spell(const Condition& condition);

  HashMap<Dim, std::pair<ValueId, std::size_t>> sources_;
  HashMap<Dim, ValueId> spelled_;
};

/// The node with this attribute in place of any of its name.
void put_attribute(Model& model, Node& node, const Attribute& attribute);
/// The same for an input, which the node may lack so far.
void put_input(Model& model, Node& node, std::size_t i, ValueId id);

}  // namespace slicewise::rewrite
