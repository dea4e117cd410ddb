// Gives the inputs and outputs of a part other names.
#include "infer/assumptions.h"
#include "rewrite/extract/steps.h"

namespace slicewise::rewrite {

void rename_values(Model& model, const HashMap<ValueId, std::string_view>& names) {
  if (names.empty()) return;
  rename_in_assumptions(model, names);
  for (const auto& [id, name] : names) model[id].name = name;
  const auto is_renamed = [&](ValueId id) { return names.contains(id); };
  for_each_graph(*model.main, [&](const Graph& graph) {
    for (Node* node : graph.nodes) {
      node->edited |= std::ranges::any_of(node->outputs, is_renamed);
      for_each_use(*node, [&](ValueId id) { node->edited |= is_renamed(id); });
    }
  });
}

void rename_ports(Model& model, std::span<const std::string> renames) {
  if (renames.empty()) return;
  std::vector<ValueId> ports;
  for (const auto* list : {&model.main->inputs, &model.main->outputs}) {
    for (const Port& port : *list) push_unique(ports, port.value);
  }
  std::vector<std::string_view> names;
  std::ranges::transform(ports, std::back_inserter(names), [&](ValueId id) { return model[id].name; });
  HashMap<ValueId, std::string_view> new_names;
  for (const std::string_view typed : renames) {
    const std::size_t sign = typed.rfind('=');
    if (sign == std::string_view::npos || trim(typed.substr(sign + 1)).empty()) fail("{} is not OLD=NEW", quote(typed));
    const std::string_view old = trim(typed.substr(0, sign));
    const auto found = std::ranges::find(names, old);
    if (found == names.end()) fail("the result has no input or output {}{}", quote(old), suggest(old, names));
    const ValueId id = ports[static_cast<std::size_t>(found - names.begin())];
    const std::string_view name = model.arena.copy_text(trim(typed.substr(sign + 1)));
    if (new_names.try_emplace(id, name).first->second != name) fail("{} is given two new names", quote(old));
  }
  rename_values(model, new_names);
  HashSet<std::string_view> taken;
  for (const ValueId id : ports) {
    if (!taken.insert(model[id].name).second) fail("two inputs or outputs would be named {}", quote(model[id].name));
  }
}

}  // namespace slicewise::rewrite
