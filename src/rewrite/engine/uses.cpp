#include "rewrite/engine/uses.h"

namespace slicewise::rewrite {

Uses::Uses(const Model& model, Roots roots) : model_(model) {
  grow();
  const auto use = [&](ValueId id) { ++values_[id].uses; };
  for (Graph* root : roots) {
    for (const Node* node : root->nodes) for_each_use(*node, use);
    for (const Port& output : root->outputs) use(output.value);
    for_each_graph(*root, [&](const Graph& graph) {
      for (const Port& output : graph.outputs) mark_output(output.value);
    });
  }
}

void Uses::grow() {
  values_.resize(model_.value_count());
  nodes_.resize(model_.node_count());
}

ValueId Uses::resolve(ValueId id) const {
  while (values_[id].replacement != kAbsent) id = values_[id].replacement;
  return id;
}

bool Uses::is_available(ValueId id) const {
  const Node* producer = model_[id].producer;
  return values_[id].replacement == kAbsent && (producer == nullptr || !is_removed(*producer));
}

void Uses::begin() {
  trail_.clear();
  removed_.clear();
}

Uses::ValueState& Uses::change(ValueId id) {
  trail_.emplace_back(id, values_[id]);
  return values_[id];
}

void Uses::drop_use(ValueId id) {
  id = resolve(id);
  const Node* producer = model_[id].producer;
  if (--change(id).uses > 0 || producer == nullptr || producer->is("Constant") || is_removed(*producer)) return;
  if (std::ranges::any_of(producer->outputs, [&](ValueId output) { return output != kAbsent && count(output) > 0; }))
    return;
  nodes_[producer->id].removed = true;
  removed_.push_back(producer);
}

// A queue, not recursion: a chain may be as long as the model.
void Uses::remove_from(std::size_t first) {
  for (std::size_t i = first; i < removed_.size(); ++i) {
    const Node& node = *removed_[i];
    const auto is_outside = [&](ValueId id) {
      bool inside = false;
      for_each_subgraph(node, [&](const Graph& inner) { inside |= model_[resolve(id)].graph->is_within(inner); });
      return !inside;
    };
    for_each_use(node, [&](ValueId id) {
      if (is_outside(id)) drop_use(id);
    });
  }
}

void Uses::remove(const Node& node) {
  if (std::exchange(nodes_[node.id].removed, true)) return;
  removed_.push_back(&node);
  remove_from(removed_.size() - 1);
}

void Uses::redirect(ValueId from, ValueId to) {
  change(to).uses += values_[from].uses;
  change(from) = {0, to, false};
}

bool Uses::removed_a_guard() const {
  return std::ranges::any_of(removed_, [&](const Node* node) { return is_guard(*node); });
}

void Uses::undo() {
  for (const auto& [id, state] : std::views::reverse(trail_)) values_[id] = state;
  for (const Node* node : removed_) nodes_[node->id].removed = false;
  begin();
}

}  // namespace slicewise::rewrite
