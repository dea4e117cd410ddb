// What a part keeps of its model, besides its nodes and weights.
#include "infer/assumptions.h"
#include "rewrite/extract/steps.h"

namespace slicewise::rewrite {

HashSet<ValueId> find_read_values(const Model& model) {
  HashSet<ValueId> read;
  const std::vector<bool> live = find_live_nodes(model, *model.main);
  for (const Node* node : model.main->nodes) {
    if (live[node->id]) for_each_use(*node, [&](ValueId id) { read.insert(id); });
  }
  for (const Port& output : model.main->outputs) read.insert(output.value);
  return read;
}

void drop_unread_inputs(Model& model, std::span<const NamedTensor> named) {
  const HashSet<ValueId> read = find_read_values(model);
  const auto goes = [&](ValueId id) {
    return model[id].is_input && !read.contains(id) && std::ranges::count(named, id, &NamedTensor::value) == 0;
  };
  std::erase_if(model.main->initializers, goes);
  std::erase_if(model.main->inputs, [&](const Port& input) { return goes(input.value); });
}

void drop_stale_assumptions(Model& model, const Options& options) {
  // Those that are stale would not read.
  auto metadata = std::exchange(model.metadata, {});
  Inference inputs(model, *model.main, options, Inference::kInputsOnly);
  model.metadata = std::move(metadata);
  const auto is_computed = [&](ValueId id) { return model[id].producer != nullptr; };
  const auto is_symbol = [&](std::string_view name) {
    return inputs.knowledge().context().find_symbol(name).has_value();
  };
  restrict_assumptions(model, is_computed, is_symbol);
}

void drop_unused_functions(Model& model) {
  std::vector<Graph*> reached{model.main};
  const auto follow_calls = [&](const Graph& graph) {
    for (const Node* node : graph.nodes) {
      for (const Function& function : model.functions) {
        if (function.name == node->op_type && function.domain == node->domain) push_unique(reached, function.body);
      }
    }
  };
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (std::size_t next = 0; next < reached.size(); ++next) for_each_graph(*reached[next], follow_calls);
  std::erase_if(model.functions, [&](const Function& function) { return !contains(reached, function.body); });
}

}  // namespace slicewise::rewrite
