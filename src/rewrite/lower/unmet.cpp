// Why a node is not in a form that was asked for.
#include "rewrite/lower/lower.h"

namespace slicewise::rewrite {
namespace {

// A tensor of too high a rank counts against the node that makes it, or its readers if there is none.
bool exceeds_rank(Rewriter& rw, const Node& node) {
  const auto is_high = [&](ValueId id) { return rw.knowledge[id].shape.size() > rw.settings.lowering.max_rank; };
  const auto is_given_high = [&](ValueId id) { return is_high(id) && rw.model[id].producer == nullptr; };
  return std::ranges::any_of(node.outputs, is_high) || std::ranges::any_of(node.inputs, is_given_high);
}

bool has_unknown_rank(Rewriter& rw, const Node& node) {
  return std::ranges::any_of(node.outputs, [&](ValueId id) {
    return id != kAbsent && rw.knowledge[id].container == Container::Tensor && !rw.knowledge[id].ranked;
  });
}

std::string_view obstacle_at(Rewriter& rw, const Node& node) {
  const auto noted = rw.index.lowering_obstacles.find(&node);
  if (noted != rw.index.lowering_obstacles.end()) return noted->second;
  if (rw.is_hazard(node)) return "runtimes disagree on it";
  if (rw.uses.is_guard(node)) return "it enforces a requirement on sizes, which fixed input shapes would settle";
  return "a shape that it needs is not known, or a node before it must stay";
}

}  // namespace

std::optional<std::string_view> unmet_lowering(Rewriter& rw, const Node& node) {
  const Lowering& lowering = rw.settings.lowering;
  if (lowering.inline_functions && node.callee != nullptr) return inlining_obstacle(rw.model, node);
  if (lowering.unroll_loops && (node.is("Loop") || node.is("Scan"))) return obstacle_at(rw, node);
  if (lowering.no_scatter && (node.is("ScatterND") || node.is("ScatterElements") || node.is("Scatter")))
    return obstacle_at(rw, node);
  if (lowering.no_sequences && node.domain.empty() && node.op_type.find("Sequence") != std::string_view::npos &&
      !node.is("ReverseSequence"))
    return "its sequence is an input or an output, or has a length, a position or a shape that is not fixed";
  if (const auto why = unmet_slice_lowering(rw, node)) return why;
  if (!lowering.limits_rank_now) return std::nullopt;
  if (has_unknown_rank(rw, node)) return "its result's rank is not known";
  if (!exceeds_rank(rw, node)) return std::nullopt;
  const bool only_reshapes = has_trait(node, kKeepsOrder) && !rw.uses.is_guard(node);
  return only_reshapes ? "an input, an output or a node that is not lowered has this rank" : obstacle_at(rw, node);
}

}  // namespace slicewise::rewrite
