// The result of inference, to read. It lives as long as its Inference.
#pragma once

#include "infer/custom_rules.h"
#include "infer/inputs.h"
#include "ops/knowledge.h"
#include "slicewise/options.h"

namespace slicewise {

class Inferred {
 public:
  Inferred(const Knowledge& knowledge, const Interface& inputs, const CustomRules& custom_rules, const Options& chosen)
      : model(knowledge.model()),
        options(chosen),
        interface(inputs),
        findings(knowledge.findings()),
        context(knowledge.context()),
        knowledge_(knowledge),
        custom_rules_(custom_rules) {}

  const Tensor& operator[](ValueId id) const { return knowledge_[id]; }
  /// False for a subgraph that can never run, or that belongs to an unknown operator.
  bool reached(const Graph& graph) const { return knowledge_.reached(graph); }
  /// Null for an input symbol.
  const Unbacked* unbacked(const Atom& symbol) const { return knowledge_.unbacked(symbol); }
  /// Why the tensor is not exact, or nothing if it is.
  Cause cause_of(const Tensor& tensor) const { return knowledge_.cause_of(tensor); }
  Cause cause_of(std::span<const Dim> dims) const { return knowledge_.cause_of(dims); }
  bool has_custom_rule(const Node& node) const { return custom_rules_.covers(node); }

  /// Outputs whose rank is not proven, and which keep the rank that the model declares.
  std::vector<ValueId> declared_ranks() const {
    std::vector<ValueId> outputs;
    for (const auto [id, declared] : model.main->outputs) {
      if (!knowledge_[id].ranked && declared != nullptr && declared->type.shape) push_unique(outputs, id);
    }
    return outputs;
  }

  const Model& model;
  const Options& options;
  const Interface& interface;
  const Findings& findings;
  const Context& context;

 private:
  const Knowledge& knowledge_;
  const CustomRules& custom_rules_;
};

/// Visits the graphs that can run, outer ones first.
template <class Visit>
void for_each_reached_graph(const Inferred& inferred, const Graph& graph, const Visit& visit) {
  if (!inferred.reached(graph)) return;
  visit(graph);
  for (const Node* node : graph.nodes) {
    for_each_subgraph(*node, [&](const Graph& inner) { for_each_reached_graph(inferred, inner, visit); });
  }
}

}  // namespace slicewise
