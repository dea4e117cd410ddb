// Each call of a local function gets its own copy of the body, so that each has its own shapes.
#include <map>

#include "ir/graph.h"
#include "support/text.h"

namespace slicewise {
namespace {

// Calls inside calls multiply; this bounds the parts (nodes, operands, attributes) that all copies add up to.
constexpr std::size_t kMaxCopiedParts = 4'000'000;

class CallExpander {
 public:
  explicit CallExpander(Model& model) : model_(model) {
    for (const Function& function : model.functions) {
      if (!functions_.emplace(std::tuple(function.domain, function.name, function.overload), &function).second) {
        fail<ModelError>("function {} is defined twice", quote(function.name));
      }
    }
  }

  void expand(Graph& graph, int depth) {
    if (depth > kMaxGraphDepth) fail("functions and subgraphs nest more than {} deep", kMaxGraphDepth);
    for (Node* node : graph.nodes) {
      for_each_subgraph(*node, [&](Graph& inner) { expand(inner, depth + 1); });
      const auto found = functions_.find({node->domain, node->op_type, overload_of(*node)});
      if (found == functions_.end()) continue;
      const Function& function = *found->second;
      if (contains(callers_, &function)) fail<ModelError>("function {} calls itself", quote(function.name));
      if (node->inputs.size() > function.body->inputs.size() || node->outputs.size() > function.body->outputs.size()) {
        fail<ModelError>("{} has more inputs or outputs than its function", model_.describe(*node));
      }
      Call call{*node, function};
      for (std::size_t i = 0; i < function.body->inputs.size(); ++i)
        call.copies[function.body->inputs[i].value] = node->input(i);
      node->callee = &copy(*function.body, graph, call);
      callers_.push_back(&function);
      expand(*node->callee, depth + 1);
      callers_.pop_back();
    }
  }

 private:
  struct Call {
    const Node& node;
    const Function& function;
    HashMap<ValueId, ValueId> copies{{kAbsent, kAbsent}};
  };

  std::string_view overload_of(const Node& node) const {
    const auto found = model_.overloads.find(node.id);
    return found == model_.overloads.end() ? std::string_view() : found->second;
  }

  void count_copied(std::size_t parts) {
    copied_ += parts;
    if (copied_ > kMaxCopiedParts) fail("function calls expand to more than {} nodes and operands", kMaxCopiedParts);
  }

  // The caller's attribute, else the function's default, else nothing.
  static const Attribute* resolve(const Attribute& attribute, const Call& call) {
    if (!attribute.is_reference) return &attribute;
    if (const Attribute* given = call.node.attribute(attribute.text)) return given;
    const auto fallback = std::ranges::find(call.function.defaults, attribute.text, &Attribute::name);
    return fallback == call.function.defaults.end() ? nullptr : &*fallback;
  }

  Graph& copy(const Graph& source, Graph& parent, Call& call) {
    count_copied(2 + source.inputs.size() + source.outputs.size());
    Graph& graph = model_.add_graph(&parent, source.opsets);
    if (graph.opsets.empty()) graph.opsets = parent.opsets;
    // A graph passed as an attribute reads its caller's values, which have no copy.
    const auto copy_of = [&](ValueId id) { return call.copies.try_emplace(id, id).first->second; };
    for_each_value(model_, source, [&](ValueId id) {
      count_copied(1);
      if (&source == call.function.body && model_[id].is_input) return;
      Value value = model_[id];
      value.graph = &graph;
      call.copies[id] = model_.add_value(value);
    });
    if (&source != call.function.body) {
      for (const Port& input : source.inputs) graph.inputs.push_back({copy_of(input.value), input.declared});
    }
    for (const Port& output : source.outputs) graph.outputs.push_back({copy_of(output.value), output.declared});
    for (const ValueId id : source.initializers) graph.initializers.push_back(copy_of(id));
    for (const Node* original : source.nodes) {
      count_copied(1 + original->inputs.size() + original->outputs.size() + original->attributes.size());
      Node node = *original;
      for (auto* ids : {&node.inputs, &node.outputs}) {
        *ids = model_.arena.copy<ValueId>(*ids);
        std::ranges::transform(*ids, ids->begin(), copy_of);
      }
      node.attributes = copy_attributes(node, graph, call);
      graph.nodes.push_back(&model_.add_node(node));
      if (const auto overload = overload_of(*original); !overload.empty())
        model_.overloads[graph.nodes.back()->id] = overload;
    }
    return graph;
  }

  std::span<Attribute> copy_attributes(Node& node, Graph& graph, Call& call) {
    if (!node.has_subgraphs && std::ranges::none_of(node.attributes, &Attribute::is_reference)) return node.attributes;
    std::vector<Attribute> attributes;
    for (const Attribute& attribute : node.attributes) {
      const Attribute* value = resolve(attribute, call);
      if (value == nullptr) continue;
      Attribute& copied = attributes.emplace_back(*value);
      copied.name = attribute.name;
      if (value->graph == nullptr) continue;
      ++nesting_;
      if (nesting_ > kMaxGraphDepth) fail("functions and subgraphs nest more than {} deep", kMaxGraphDepth);
      copied.graph = &copy(*value->graph, graph, call);
      --nesting_;
      node.has_subgraphs = true;
    }
    return model_.arena.copy<Attribute>(attributes);
  }

  Model& model_;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const Function*> functions_;
  std::vector<const Function*> callers_;
  std::size_t copied_ = 0;
  int nesting_ = 0;
};

}  // namespace

void expand_calls(Model& model) {
  if (!model.functions.empty()) CallExpander(model).expand(*model.main, 0);
}

}  // namespace slicewise
