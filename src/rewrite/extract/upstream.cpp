// A classifier that reads only the first token need not compute the others in its last layer.
#include "rewrite/extract/extract.h"
#include "rewrite/extract/narrowing.h"

namespace slicewise::rewrite {
namespace {

// A product is seldom further than this before the node that throws most of it away.
constexpr int kFurthestProduct = 8;

// Whether a product's result reaches this value, and only this.
bool ends_a_product(Rewriter& rw, ValueId id, int depth = 0) {
  const Node* node = rw.has_one_reader(id) && depth < kFurthestProduct ? rw.producer(id) : nullptr;
  if (node == nullptr || node->outputs.size() > 1) return false;
  if (has_trait(*node, kSumsProducts)) return true;
  return std::ranges::any_of(
      node->inputs, [&](ValueId operand) { return operand != kAbsent && ends_a_product(rw, operand, depth + 1); });
}

// Fewer than half of the elements, at every size that is not tiny.
bool is_small_part(const TensorPart& box, Shape shape) {
  constexpr std::int64_t kTypicalSize = 64;
  const auto typical = [](Dim dim) {
    return static_cast<double>(substitute(dim, [](std::string_view) { return kTypicalSize; }).constant().value_or(1));
  };
  double share = 1;
  for (std::size_t axis = 0; axis < box.size(); ++axis) share *= typical(box[axis].count) / typical(shape[axis]);
  return share < 0.5;
}

}  // namespace

std::size_t move_slices_upstream(Rewriter& rw, const Graph& graph) {
  HashSet<const Node*> picks;
  for (const Node* node : graph.nodes) {
    const bool keeps_checks = node->is("Gather") || !rw.uses.is_guard(*node);
    if ((node->is("Slice") || node->is("Gather")) && keeps_checks && rw.is_editable(*node) &&
        ends_a_product(rw, node->input(0)))
      picks.insert(node);
  }
  if (picks.empty() || rw.opset() < kOldestBuiltOpset || rw.settings.quirks.holds_nodes_back()) return 0;
  Narrower narrower(rw.model, rw.inference);
  Needs& needs = narrower.needs;
  needs.narrows = [&](const Node& node) { return picks.contains(&node); };
  needs.has_known_sizes = [](ValueId) { return false; };
  needs.may_change = [&](const Node& node) {
    return picks.contains(&node) || (!rw.uses.is_guard(node) && rw.may_change_layout(node));
  };
  for (const Port& output : graph.outputs) needs.require_whole(output.value);
  needs.propagate();
  const auto saves_products = [&](const Node* node) {
    const NodePart* part = has_trait(*node, kSumsProducts) ? needs.part_of(*node) : nullptr;
    return part != nullptr && is_small_part(part->gives[0], rw.tensor(node->output(0)).shape);
  };
  if (std::ranges::none_of(graph.nodes, saves_products)) return 0;
  narrower.run();
  rw.uses.grow();
  return picks.size();
}

}  // namespace slicewise::rewrite
