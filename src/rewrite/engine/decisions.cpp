#include "rewrite/engine/decisions.h"

#include "ops/operators.h"

namespace slicewise::rewrite {
namespace {

// What a value is computed from. Each includes those before it.
enum class Origin : std::uint8_t { ConstantsAndSizes, Data, Layer };

Trait traits_of_node(const Node& node) {
  const Operator* known = find_operator(node);
  const Attribute* to = node.is("Cast") ? node.attribute("to") : nullptr;
  const bool truncates = to != nullptr && !is_float(static_cast<DType>(to->integer));
  // What becomes of a value in a subgraph or a function is not followed.
  if (truncates || node.has_subgraphs || node.callee != nullptr) return kDecides;
  return known != nullptr ? known->traits : kNoTraits;
}

class Decisions {
 public:
  explicit Decisions(const Model& model)
      : model_(model), origins_(model.value_count()), decides_(model.value_count()) {}

  std::vector<bool> find(Roots roots) && {
    for (Graph* root : roots) for_each_graph(*root, [&](const Graph& graph) { trace_forwards(graph); });
    trace_backwards();
    return std::move(decides_);
  }

 private:
  void trace_forwards(const Graph& graph) {
    for (const Port& input : graph.inputs) {
      if (model_[input.value].initializer == nullptr) origins_[input.value] = Origin::Data;
    }
    for (const Node* node : graph.nodes) {
      if (!node->inputs.empty() && !node->is("Shape") && !node->is("Size")) trace(*node);
    }
    if (&graph == model_.main) return;
    for (const Port& output : graph.outputs) mark(output.value);
  }

  void trace(const Node& node) {
    const Trait traits = traits_of_node(node);
    Origin origin = Origin::ConstantsAndSizes;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      origin = std::max(origin, origins_[node.inputs[i]]);
      if ((traits & kDecides) != 0 || (i > 0 && (traits & kSizedByOperand) != 0)) mark(node.inputs[i]);
    }
    if ((traits & kSumsProducts) != 0 && origin == Origin::Data) origin = Origin::Layer;
    if ((traits & kDecides) != 0) origin = std::min(origin, Origin::Data);
    for (const ValueId id : node.outputs) {
      if (id != kAbsent) origins_[id] = origin;
    }
  }

  void mark(ValueId id) {
    if (id == kAbsent || decides_[id] || origins_[id] == Origin::Layer) return;
    decides_[id] = true;
    unvisited_.push_back(id);
  }

  void trace_backwards() {
    while (!unvisited_.empty()) {
      const Node* node = model_[unvisited_.back()].producer;
      unvisited_.pop_back();
      if (node == nullptr || node->is("Shape") || node->is("Size")) continue;
      for (const ValueId id : node->inputs) mark(id);
    }
  }

  const Model& model_;
  std::vector<Origin> origins_;
  std::vector<bool> decides_;
  std::vector<ValueId> unvisited_;
};

}  // namespace

std::vector<bool> find_deciding_values(const Model& model, Roots roots) { return Decisions(model).find(roots); }

}  // namespace slicewise::rewrite
