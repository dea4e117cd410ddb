#include "analysis/wiring.h"

namespace slicewise {

Wiring::Wiring(const Inferred& inferred)
    : model_(inferred.model), indices_(model_.node_count()), consumers_(model_.value_count()) {
  for_each_reached_graph(inferred, *model_.main, [&](const Graph& graph) {
    for (const Node* node : graph.nodes) {
      indices_[node->id] = nodes_.size();
      nodes_.push_back(node);
      for (const ValueId input : node->inputs) {
        auto& readers = consumers_[input];
        const bool is_repeated = !readers.empty() && readers.back() == node;
        if (!is_repeated) readers.push_back(node);
      }
    }
  });
}

std::vector<NodeFacts> Wiring::nodes() const {
  std::vector<NodeFacts> nodes;
  nodes.reserve(nodes_.size());
  for (const Node* node : nodes_) nodes.push_back(facts_of(*node));
  return nodes;
}

std::optional<NodeFacts> Wiring::producer(ValueId id) const {
  const Node* node = model_[id].producer;
  if (node == nullptr) return std::nullopt;
  return facts_of(*node);
}

std::vector<NodeFacts> Wiring::consumers(ValueId id) const {
  std::vector<NodeFacts> nodes;
  for (const Node* node : consumers_[id]) nodes.push_back(facts_of(*node));
  return nodes;
}

NodeFacts Wiring::facts_of(const Node& node) const {
  NodeFacts facts{indices_[node.id], std::string(node.name), std::string(node.op_type), std::string(node.domain)};
  for (const ValueId id : node.inputs) facts.inputs.emplace_back(model_[id].name);
  for (const ValueId id : node.outputs) facts.outputs.emplace_back(model_[id].name);
  return facts;
}

}  // namespace slicewise
