#include "rewrite/engine/uses.h"

namespace slicewise::rewrite {
namespace {

// Listing more for each of them would take quadratic time.
constexpr std::size_t kMostReaders = 128;

}  // namespace

Uses::Uses(const Model& model, Roots roots) : model_(model) {
  grow();
  const auto use = [&](ValueId id) { ++values_[id].uses; };
  for (Graph* root : roots) {
    for (const Node* node : root->nodes) for_each_use(*node, use);
    for (const Port& output : root->outputs) use(output.value);
    for_each_graph(*root, [&](const Graph& graph) {
      for (const Port& output : graph.outputs) mark_output(output.value);
      for (const Node* node : graph.nodes) note_reader(*node);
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

void Uses::add_read(ValueId id, const Node& node) {
  reads_.push_back({&node, values_[id].last_read});
  values_[id].last_read = static_cast<std::uint32_t>(reads_.size() - 1);
}

void Uses::note_reader(const Node& node) {
  for (const ValueId id : node.inputs) add_read(resolve(id), node);
}

SmallVector<const Node*> Uses::readers(ValueId id) const {
  SmallVector<const Node*> found;
  const auto is_it = [&](ValueId operand) { return resolve(operand) == id; };
  std::size_t listed = 0;
  for (Read read = reads_[values_[id].last_read]; read.node != nullptr; read = reads_[read.earlier]) {
    if (++listed > kMostReaders) return {};
    if (!is_removed(*read.node) && std::ranges::any_of(read.node->inputs, is_it)) push_unique(found, read.node);
  }
  std::ranges::reverse(found);
  return found;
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
  for (const Node* reader : readers(from)) add_read(to, *reader);
  change(from) = {.replacement = to};
}

void Uses::undo() {
  for (const auto& [id, state] : std::views::reverse(trail_)) values_[id] = state;
  for (const Node* node : removed_) nodes_[node->id].removed = false;
  begin();
}

}  // namespace slicewise::rewrite
