// The engine: runs each node's rule in order, and again while new facts can still sharpen earlier results.
#pragma once

#include <map>
#include <set>

#include "dim/context.h"
#include "infer/budget.h"
#include "infer/custom_rules.h"
#include "infer/inputs.h"
#include "infer/reals.h"
#include "infer/tensor.h"
#include "slicewise/options.h"
#include "support/override.h"

namespace slicewise {

/// Tensors of at most this many elements carry their values.
inline constexpr std::size_t kMaxValues = 128;

/// A node fails for every input that the facts allow. Inside a branch, that only rules the branch out.
class CannotRun : public ModelError {
 public:
  CannotRun(const std::string& message, const Node* failing) : ModelError(message), node(failing) {}
  const Node* node;
};

/// The quantity that a made-up symbol stands for. The same key always gives the same symbol.
struct Quantity {
  enum class Part : std::uint8_t { Dim, Element, Count };
  ValueId value = kAbsent;
  Part part = Part::Dim;
  std::uint32_t index = 0;
};

struct MadeUp {
  Quantity quantity;
  Cause cause;
  bool in_loop = false;  ///< It may differ between iterations.
};

class Inference {
 public:
  /// Infers `root`, the main graph or a function's body. Throws ModelError if it can never run.
  Inference(Model& model, Graph& root, const Options& options);
  /// Defines the inputs and runs no node.
  static constexpr struct InputsOnly {
  } kInputsOnly{};
  Inference(Model& model, Graph& root, const Options& options, InputsOnly tag);

  // The result.
  const Tensor& operator[](ValueId id) const { return tensors_[id]; }
  /// False for a subgraph that can never run, or that belongs to an unknown operator.
  bool reached(const Graph& graph) const { return reached_.contains(&graph); }
  /// Null for an input symbol.
  const MadeUp* made_up(const Atom& symbol) const;
  /// Why the tensor is not exact, or nothing if it is.
  Cause cause_of(const Tensor& tensor) const;

  // For rules.
  Tensor& tensor(ValueId id) { return tensors_[id]; }
  /// Under the facts as they are now.
  Tensor current(ValueId id);
  /// Stores a value's tensor, with a symbol for each dim and small integer that is unknown.
  void define(ValueId id, Tensor tensor);
  Tensor load(const Literal& literal, ValueId id);
  Dim symbol_for(Quantity quantity, Interval bounds, Cause cause);
  Dim element_symbol(ValueId id, const Tensor& tensor, std::size_t index);
  /// Runs a subgraph whose inputs are defined, and leaves its tensors in their shortest form.
  void run_graph(const Graph& graph);
  /// Tries a subgraph that is not reached, and learns nothing from it.
  bool could_run(const Graph& graph);
  /// Runs one node's rule, within its own share of the budget.
  void run_node(const Node& node, const Graph& graph);
  /// Prepares a further function's body for `run_node`.
  void add_function(Graph& body);
  /// Whether the value comes from tensors' sizes alone, and so may be assumed not to overflow. Data may be anything.
  bool is_size(Dim value) const;
  /// Makes room for the values and nodes that the model has gained.
  void grow();
  void abandon(const Graph& graph) { reached_.erase(&graph); }
  /// False once control flow has repeated so much that the rest is left unknown.
  bool may_run_subgraphs() const { return visits_ < visit_limit_ && !is_exhausted(); }
  bool is_exhausted() const { return budget.is_exhausted(); }
  void note_hazard(const Node& node, std::string description);
  /// False if one of them is about data, which cannot be assumed to lie in any range.
  [[nodiscard]] bool note_ranges(const Node& node, std::span<const ExactRange> ranges);

  Model& model;
  const Options& options;
  const CustomRules custom_rules{options, model};
  Context context;
  Budget budget{context};
  Reals reals;
  Interface interface;
  std::map<std::uint32_t, std::string> hazards;  ///< By node id.
  std::vector<std::pair<ExactRange, const Node*>> exact_ranges;
  /// Nodes for which onnxruntime would plan another shape than it gives, if it knew their first input's sizes.
  HashSet<std::uint32_t> misjudged;
  /// Outputs of Loop bodies that may never run, whose stack onnxruntime then shapes by what it has inferred itself.
  HashSet<ValueId> idle_outputs;
  HashSet<ValueId> trusted;  ///< Outputs of unknown operators whose stored types were used.
  HashMap<const Graph*, std::vector<Tensor>> body_inputs;  ///< As they hold for every iteration.
  /// Nodes whose rule ran out of budget, by id. What they require may be missing, and a failure may have gone unseen.
  std::set<std::uint32_t> undecided;
  /// Outputs whose rank is not proven, and which keep the rank that the model declares.
  std::vector<ValueId> declared_ranks() const;
  std::size_t value_limit = kMaxValues;
  bool trusts_stored_shapes = true;
  int loop_depth = 0;
  /// Set by an If whose branches disagree on a rank: the condition to try both ways.
  std::optional<Condition> fork;

 private:
  void find_rank(const Graph& root, ValueId input);
  void run_passes(Graph& root);
  void run_nodes(const Graph& graph, std::size_t begin, std::size_t end);
  void run_dead_node(const Node& node, const Graph& graph);
  bool rule_out_a_branch(const Graph& graph, std::size_t index, const Condition& condition);
  bool is_size(const Atom& atom) const;
  void note_size(Dim dim);
  void shorten_graph(const Graph& graph);
  template <class Map>
  void map_dims(Tensor& tensor, const Map& map);

  std::vector<Tensor> tensors_;
  std::vector<bool> live_;
  HashSet<const Graph*> reached_;
  HashMap<std::uint64_t, Dim> symbols_;
  HashMap<const Atom*, MadeUp> made_up_;
  HashMap<std::string, std::size_t> name_counts_;
  HashSet<Dim> ranged_;
  std::size_t visits_ = 0;
  std::size_t visit_limit_ = 0;
  /// Data that has become a tensor's size, with the scope of facts in which it did.
  HashMap<const Atom*, std::pair<std::size_t, Version>> sizes_from_data_;
  std::size_t last_lesson_at_ = 0;
  bool left_open_ = false;
  bool speculating_ = false;
};

/// Visits the graphs that can run, outer ones first.
template <class Visit>
void for_each_reached_graph(const Inference& inference, const Graph& graph, const Visit& visit) {
  if (!inference.reached(graph)) return;
  visit(graph);
  for (const Node* node : graph.nodes) {
    for_each_subgraph(*node, [&](const Graph& inner) { for_each_reached_graph(inference, inner, visit); });
  }
}

}  // namespace slicewise
