// Inlining. Each call already has its own copy of the body, with its operands and attributes filled in.
#include "ops/signature.h"
#include "rewrite/lower/lower.h"

namespace slicewise::rewrite {
namespace {

bool is_function(const Function& function, const Node& node) {
  return function.domain == node.domain && function.name == node.op_type;
}

// Whether the node, which its function reads at `version`, means the same at the model's.
bool means_the_same(const Model& model, const Node& node, std::int64_t version) {
  const std::int64_t outer = model.main->opset(node.domain);
  if (node.callee != nullptr || outer == 0 || version == 0 || outer == version) return true;
  const Signature* own = find_signature(node.domain, node.op_type, version);
  const Signature* theirs = find_signature(node.domain, node.op_type, outer);
  if (own == nullptr || theirs == nullptr) return false;
  // A later version of these only takes more types, or attributes whose defaults change nothing.
  const bool only_gains = has_trait(node, kBroadcasts) || (has_trait(node, kElementwise) && !node.is("Clip")) ||
                          node.is("Constant") || node.is("Identity") || node.is("MatMul");
  return own == theirs || (only_gains && version < outer);
}

class Inliner {
 public:
  explicit Inliner(Model& model) : model_(model) {}

  std::size_t inlined() const { return inlined_; }

  void inline_calls(Graph& graph) {
    for (Node* node : std::exchange(graph.nodes, {})) place(*node, graph);
  }

 private:
  void place(Node& node, Graph& graph) {
    if (node.callee != nullptr && !inlining_obstacle(model_, node)) return splice(node, graph);
    graph.nodes.push_back(&node);
    for_each_subgraph(node, [&](Graph& inner) {
      inner.parent = &graph;
      inline_calls(inner);
    });
  }

  std::string_view prefixed(std::string_view prefix, std::string_view name) {
    return name.empty() ? name : model_.arena.copy_text(text("{}/{}", prefix, name));
  }

  void import_domains(Graph& body) {
    for_each_graph(body, [&](const Graph& graph) {
      for (Node* node : graph.nodes) {
        node->edited = true;
        const std::int64_t version = graph.opset(node->domain);
        if (version != 0 && model_.main->opset(node->domain) == 0) {
          std::vector<Opset> opsets(model_.main->opsets.begin(), model_.main->opsets.end());
          opsets.push_back({node->domain, version});
          model_.main->opsets = model_.arena.copy<Opset>(opsets);
        }
      }
    });
  }

  void splice(const Node& call, Graph& graph) {
    ++inlined_;
    Graph& body = *call.callee;
    import_domains(body);
    const std::string_view prefix = call.name.empty() ? model_[call.output(0)].name : call.name;
    for_each_value(model_, body, [&](ValueId id) {
      model_[id].name = prefixed(prefix, model_[id].name);
      model_[id].graph = &graph;
      model_[id].declared = nullptr;
    });
    // What a node of the body makes takes the name of the call's output, and keeps it once the Identity has gone.
    for (std::size_t i = 0; i < call.outputs.size(); ++i) {
      Value& result = model_[body.outputs[i].value];
      if (call.outputs[i] != kAbsent && contains(body.nodes, result.producer))
        result.name = model_[call.outputs[i]].name;
    }
    for (Node* node : body.nodes) {
      node->name = prefixed(prefix, node->name);
      place(*node, graph);
    }
    for (std::size_t i = 0; i < call.outputs.size(); ++i) {
      if (call.outputs[i] == kAbsent) continue;
      graph.nodes.push_back(&model_.add_node({.op_type = "Identity",
                                              .inputs = {model_.arena.make(body.outputs[i].value), 1},
                                              .outputs = {model_.arena.make(call.outputs[i]), 1},
                                              .edited = true}));
    }
  }

  Model& model_;
  std::size_t inlined_ = 0;
};

// The nodes of the main graph, and of the calls that are left.
void collect_running_nodes(Graph& root, std::vector<const Node*>& nodes) {
  for_each_graph(root, [&](const Graph& graph) {
    for (const Node* node : graph.nodes) {
      nodes.push_back(node);
      if (node->callee != nullptr) collect_running_nodes(*node->callee, nodes);
    }
  });
}

// A domain that only named functions goes with them, since converters refuse one that they do not know.
void drop_idle_functions(Model& model) {
  std::vector<const Node*> nodes;
  collect_running_nodes(*model.main, nodes);
  std::vector<Opset> opsets(model.main->opsets.begin(), model.main->opsets.end());
  std::erase_if(opsets, [&](const Opset& opset) {
    return !opset.domain.empty() && std::ranges::count(model.functions, opset.domain, &Function::domain) > 0 &&
           std::ranges::count(nodes, opset.domain, &Node::domain) == 0;
  });
  std::erase_if(nodes, [](const Node* node) { return node->callee == nullptr; });
  std::erase_if(model.functions, [&](const Function& function) {
    return std::ranges::none_of(nodes, [&](const Node* node) { return is_function(function, *node); });
  });
  const std::span<const Opset> kept = model.arena.copy<Opset>(opsets);
  for_each_graph(*model.main, [&](Graph& graph) { graph.opsets = kept; });
}

}  // namespace

std::optional<std::string_view> inlining_obstacle(const Model& model, const Node& call) {
  for (std::size_t i = 0; i < call.outputs.size(); ++i) {
    if (call.outputs[i] != kAbsent && call.callee->outputs[i].value == kAbsent)
      return "its function returns an input that the call leaves out";
  }
  bool is_compatible = true;
  for_each_graph(*call.callee, [&](const Graph& graph) {
    for (const Node* node : graph.nodes) is_compatible &= means_the_same(model, *node, graph.opset(node->domain));
  });
  if (is_compatible) return std::nullopt;
  return "its function imports another opset than the model, in which one of its operators differs";
}

void inline_functions(Model& model, Outcome& outcome) {
  if (model.functions.empty()) return;
  expand_calls(model);
  Inliner inliner(model);
  inliner.inline_calls(*model.main);
  drop_idle_functions(model);
  if (inliner.inlined() > 0) outcome.rewrites["inline-functions"] += inliner.inlined();
}

}  // namespace slicewise::rewrite
