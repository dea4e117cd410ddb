// The engine: runs each node's rule in order, and again while new facts can still sharpen earlier results.
#pragma once

#include "infer/custom_rules.h"
#include "infer/inferred.h"
#include "ops/op.h"

namespace slicewise {

class Inference final : private Engine {
 public:
  /// Infers `root`, the main graph or a function's body. Throws ModelError if it can never run.
  Inference(Model& model, Graph& root, const Options& options);
  /// Defines the inputs and runs no node.
  static constexpr struct InputsOnly {
  } kInputsOnly{};
  Inference(Model& model, Graph& root, const Options& options, InputsOnly tag);

  const Inferred& result() const { return result_; }
  /// What a name means in an override. Throws InputError if nothing.
  Dim resolve(std::string_view name) { return interface_.resolve(name); }
  Tensor from_stored_type(const ValueType& type) override { return interface_.from_stored_type(type); }
  /// The view that the node's rule has of it.
  Op view(const Node& node, const Graph& graph) { return {knowledge_, *this, node, graph}; }

  // For those who take the nodes one at a time, as the simplifier does.
  Knowledge& knowledge() { return knowledge_; }
  /// Runs one node's rule, within its own share of the budget.
  void run_node(const Node& node, const Graph& graph);
  /// The same within the caller's share, and whatever earlier visits left in its subgraphs.
  void apply_rule(const Node& node, const Graph& graph);
  /// Tries a subgraph that is not reached, and learns nothing from it.
  bool could_run(const Graph& graph);
  bool may_run_subgraphs() const override;
  /// Defines a body's inputs again as its node's rule last did.
  void restore_inputs(const Graph& body);
  /// Prepares a further function's body.
  void add_function(Graph& body);
  /// Makes room for the values and nodes that the model has gained.
  void grow();
  /// From now on, the stored shapes of unknown operators' outputs are ignored.
  void distrust_stored_shapes() { trusts_stored_shapes_ = false; }

 private:
  void run_graph(const Graph& graph) override;
  void define_inputs(const Graph& body, const std::vector<Tensor>& inputs) override;
  void fork_on(const Condition& condition) override { fork_ = condition; }

  void find_rank(const Graph& root, ValueId input);
  void run_passes(Graph& root);
  void run_nodes(const Graph& graph, std::size_t begin, std::size_t end);
  void run_dead_node(const Node& node, const Graph& graph);
  bool rule_out_a_branch(const Graph& graph, std::size_t index, const Condition& condition);
  void choose_and_run_rule(Op& op);
  void use_stored_types(Op& op, Reason reason);

  const Model& model_;
  const CustomRules custom_rules_;
  Knowledge knowledge_;
  Interface interface_;
  const Inferred result_;
  std::vector<bool> live_;
  HashMap<const Graph*, std::vector<Tensor>> body_inputs_;
  std::optional<Condition> fork_;
  std::size_t visits_ = 0;
  std::size_t visit_limit_ = 0;
  std::size_t last_fact_at_ = 0;  ///< The index of the last node of the main graph that added a fact.
  bool trusts_stored_shapes_ = true;
};

}  // namespace slicewise
