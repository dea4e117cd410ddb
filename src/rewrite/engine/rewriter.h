// One pass over a graph, in order. Each node is inferred as it is reached, so a rewrite sees only the facts that
// earlier nodes enforce. A node that adds a fact is a guard: it is never replaced or left unused.
// By induction, the first node to fail in the original gets the same operands in the result, and fails there too.
#pragma once

#include "infer/inference.h"
#include "ops/operators.h"
#include "rewrite/engine/uses.h"
#include "rewrite/simplify.h"
#include "targets/onnxruntime/quirks.h"

namespace slicewise::rewrite {

class Rewriter;

struct Lowering {
  bool positive_steps = false;
  bool unit_steps = false;
  bool single_axis = false;
  bool in_range_bounds = false;
  bool split_as_slices = false;
};

/// The operators that a rewrite is tried on: those that are named, and those with one of the traits.
struct Subjects {
  std::string_view names;  ///< Separated by spaces.
  Trait traits = kNoTraits;

  constexpr Subjects(const char* listed, Trait wanted = kNoTraits) : names(listed), traits(wanted) {}
  constexpr Subjects(Trait wanted) : traits(wanted) {}
  bool is_all() const { return names.empty() && traits == kNoTraits; }
};

inline constexpr Subjects kEveryOperator{kNoTraits};

struct Rewrite {
  std::string_view name;
  Subjects subjects;
  bool (*apply)(Rewriter&, const Node&);
  /// It keeps every way in which the node can fail, so it runs before the node is inferred, and on guards too.
  bool keeps_failures = false;
  /// The result is still this operator on this data, so a runtime that looks for the node finds it.
  bool keeps_operator = false;
};

/// What all passes share.
struct Settings {
  std::vector<const Rewrite*> rewrites;
  Lowering lowering;
  Outcome& outcome;
  target::Quirks& quirks;
  /// Branches of an If whose other branch is taken only in runs that fail.
  HashSet<const Graph*> only_branches;
};

/// How many nodes a replacement must save.
enum class Gain : std::int8_t { Any = -100, NoLoss = 0, Some = 1 };

Attribute make_attribute(std::string_view name, std::int64_t value);

/// The values met so far, by what they hold.
struct Index {
  using Holders = SmallVector<ValueId, 2>;
  HashMap<std::size_t, Holders> constants;                  ///< By a hash of the contents.
  HashMap<std::size_t, SmallVector<const Node*, 1>> nodes;  ///< By a hash of the operator and its operands.
  HashMap<Dim, Holders> with_dim;
  HashMap<Dim, Holders> with_element;
  HashMap<ValueId, SmallVector<const Node*, 2>> slices;  ///< By what they slice.
  /// Where each operand of a Concat starts on its axis, and where the last ends. Empty if their other dims differ.
  HashMap<const Node*, std::vector<Dim>> concat_offsets;
};

class Rewriter {
 public:
  Rewriter(Model& target, Roots roots, const Options& options, const Settings& chosen);

  /// True if anything changed.
  bool run();

  // Asking.
  /// Under the facts as they are now.
  Tensor tensor(ValueId id) { return knowledge.current(id); }
  /// The node that makes the value, if it is this operator and one on which runtimes agree.
  const Node* producer(ValueId id, std::string_view op_type = {}) const;
  /// Null unless the value is a constant whose bytes are at hand.
  const Literal* literal(ValueId id) const;
  /// Whether the current node may read it.
  bool can_use(ValueId id) const { return uses.is_available(id) && graph_->is_within(*model[id].graph); }
  /// A node's input, after replacements.
  ValueId input(const Node& node, std::size_t i) const { return uses.resolve(node.input(i)); }
  Op op(const Node& node) { return inference.view(node, *graph_); }
  bool is_hazard(const Node& node) const { return knowledge.findings().hazards.contains(node.id); }
  std::int64_t opset() const { return opset_in_force(*graph_); }

  // Drafting. Nothing changes until `replace` accepts.
  ValueId emit(std::string_view op_type, std::span<const ValueId> inputs, std::span<const Attribute> attributes = {});
  ValueId emit(std::string_view op_type, std::initializer_list<ValueId> inputs,
               std::initializer_list<Attribute> attributes = {}) {
    return emit(op_type, std::span(inputs.begin(), inputs.size()), std::span(attributes.begin(), attributes.size()));
  }
  /// Gives the last node drafted one more output.
  ValueId add_output();
  Attribute list_attribute(std::string_view name, std::span<const std::int64_t> values);
  /// An operator whose list was an attribute before `opset`, and is its second input since.
  ValueId emit_with_list(std::string_view op_type, ValueId data, std::string_view name,
                         std::span<const std::int64_t> values, std::int64_t input_since,
                         std::initializer_list<Attribute> attributes = {});
  /// An existing constant with these contents, else a new one.
  ValueId constant(const Literal& contents);
  ValueId constant(std::span<const Dim> numbers, bool is_scalar = false);
  /// An earlier constant with the contents of this one; itself if there is none.
  ValueId first_equal_constant(ValueId id);
  void discard() { drafts_.clear(); }
  /// Ends a rewrite that does not apply, with the reason. Always false.
  bool decline(std::string_view why) {
    declined_ = why;
    return false;
  }

  /// Replaces the nodes' outputs, in order, by the results. Declines if that saves too little or would lose a guard.
  bool replace(std::span<const Node* const> nodes, std::span<const ValueId> results, Gain gain);
  bool replace(const Node& node, ValueId result, Gain gain) {
    return replace(std::array{&node}, std::array{result}, gain);
  }
  /// Puts a branch's nodes in the place of their If.
  bool inline_branch(const Node& node, Graph& branch);

  Model& model;
  const Settings& settings;
  Inference inference;
  Knowledge& knowledge = inference.knowledge();
  Uses uses;
  Index index;
  /// Elements that this pass may still move in folding; it bounds memory.
  std::int64_t fold_budget = 1 << 20;

 private:
  void rewrite_graph(Graph& graph);
  void rewrite_subgraphs(const Node& node);
  void note_original(const Node& node);
  void visit(Node& node);
  bool infer_and_find_if_guard(const Node& node);
  bool try_rewrites(const Node& node, bool before_inference);
  bool try_rewrite(const Rewrite& rewrite, const Node& node);
  SmallVector<const Rewrite*> rewrites_for(const Node* node);
  void count_change(std::string_view rewrite);
  void remember(ValueId id);
  void resolve_input(Node& node, ValueId& id) const;
  ValueId add_value();
  bool refuse(std::string_view why);
  bool can_take_name(ValueId result, ValueId output) const;
  ValueId find_constant(const Literal& contents, ValueId newcomer);
  void tidy(Graph& graph);

  Roots roots_;
  Graph* graph_ = nullptr;
  std::vector<Node*> pending_;  ///< Of the current graph, last first.
  std::vector<Node> drafts_;
  HashSet<ValueId> renamed_;
  HashMap<std::string_view, SmallVector<const Rewrite*>> by_operator_;
  std::size_t guard_count_ = 0;
  std::size_t rewrites_left_;
  std::string_view declined_;
  bool changed_ = false;
};

/// A hash of what makes two nodes compute the same, and the comparison itself.
std::size_t hash_of(const Node& node);
bool computes_same(const Node& a, const Node& b);

}  // namespace slicewise::rewrite
