#include "rewrite/convert/functions.h"

namespace slicewise::convert {
namespace {

// Null unless the node calls a local function.
const Graph* body_called(const Model& model, const Node& node) {
  const auto named = model.overloads.find(node.id);
  const std::string_view overload = named == model.overloads.end() ? std::string_view() : named->second;
  const auto found = std::ranges::find_if(model.functions, [&](const Function& function) {
    return function.name == node.op_type && function.domain == node.domain && function.overload == overload;
  });
  return found == model.functions.end() ? nullptr : found->body;
}

class CallReader {
 public:
  CallReader(const Model& model, Knowledge& knowledge) : model_(model), knowledge_(knowledge) {}

  void read_calls(const Graph& graph) {
    for (const Node* node : graph.nodes) {
      for_each_subgraph(*node, [&](const Graph& inner) { read_calls(inner); });
      if (node->callee == nullptr) continue;
      read_copy(*body_called(model_, *node), *node->callee);
      read_calls(*node->callee);
    }
  }

 private:
  void read_copy(const Graph& source, const Graph& copy) {
    for (std::size_t i = 0; i < source.nodes.size(); ++i) {
      const Node& original = *source.nodes[i];
      const Node& copied = *copy.nodes[i];
      for (std::size_t k = 0; k < original.inputs.size(); ++k) meet(original.inputs[k], copied.inputs[k]);
      for (std::size_t k = 0; k < original.outputs.size(); ++k) meet(original.outputs[k], copied.outputs[k]);
      for (const Attribute& attribute : original.attributes) {
        if (attribute.graph != nullptr) read_copy(*attribute.graph, *copied.attribute(attribute.name)->graph);
      }
    }
  }

  void meet(ValueId id, ValueId copy) {
    if (id == kAbsent) return;
    const Tensor seen = knowledge_[copy];
    if (met_.insert(id).second) return knowledge_.define(id, seen);
    Tensor known = knowledge_[id];
    const bool same_type = known.dtype == seen.dtype && known.container == seen.container;
    const bool same_rank = known.ranked && seen.ranked && known.shape.size() == seen.shape.size();
    const bool same_shape = same_rank && std::ranges::equal(known.shape, seen.shape);
    const auto same_real = [](const Real* a, const Real* b) {
      return a != nullptr && b != nullptr && a->constant() && a->constant() == b->constant();
    };
    const bool same_values = known.has_values == seen.has_values && std::ranges::equal(known.values, seen.values) &&
                             std::ranges::equal(known.reals, seen.reals, same_real);
    if (same_type && same_shape && same_values) return;
    const auto shape = knowledge_.arena().copy(same_rank ? known.shape : Shape());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != seen.shape[axis]) shape[axis] = Dim::unknown();
    }
    knowledge_.define(id, {.dtype = same_type ? known.dtype : DType::Undefined,
                           .container = known.container,
                           .ranked = same_rank,
                           .cause = {id, Reason::RankVaries},
                           .shape = shape});
  }

  const Model& model_;
  Knowledge& knowledge_;
  HashSet<ValueId> met_;
};

}  // namespace

void learn_from_calls(const Model& model, Knowledge& knowledge) {
  if (!model.functions.empty()) CallReader(model, knowledge).read_calls(*model.main);
}

FunctionBackup::FunctionBackup(Model& model) : model_(model) {
  for (const Function& function : model.functions) {
    for_each_graph(*function.body, [&](Graph& graph) {
      graphs_.emplace_back(&graph, graph);
      for (Node* node : graph.nodes) {
        Node& saved = nodes_.emplace_back(node, *node).second;
        saved.outputs = model.arena.copy<ValueId>(node->outputs);
      }
    });
  }
}

void FunctionBackup::restore() const {
  for (const auto& [graph, saved] : graphs_) *graph = saved;
  for (const auto& [node, saved] : nodes_) {
    *node = saved;
    for (const ValueId id : node->outputs) {
      if (id != kAbsent) model_[id].producer = node;
    }
  }
}

}  // namespace slicewise::convert
