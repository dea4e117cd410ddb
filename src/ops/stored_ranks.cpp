#include "ops/stored_ranks.h"

namespace slicewise {
namespace {

// Bounds the recursion. Past it the answer is no, which is always safe.
constexpr int kDeepest = 500;
// ONNX's own inference does not always give these a rank.
constexpr std::array kWeaklyInferred{"Compress", "Einsum", "Unique"};

}  // namespace

bool is_evident(const Model& model, ValueId id) {
  const Value& value = model[id];
  return value.producer != nullptr ? value.producer->is("Constant") : !value.is_input || value.graph == model.main;
}

bool is_computed_size(const Knowledge& knowledge, ValueId id) {
  return knowledge[id].has_values && !is_evident(knowledge.model(), id);
}

// Whether ONNX's inference gives the node's outputs a rank whenever its operands have one.
bool StoredRanks::passes_rank_on(const Node& node) const {
  const bool squeezes_all = node.is("Squeeze") && node.input(1) == kAbsent && node.attributes.empty();
  const bool is_plain = node.domain.empty() && !node.has_subgraphs && node.callee == nullptr;
  return is_plain && !squeezes_all && !contains(kWeaklyInferred, node.op_type) && knowledge_[node.output(0)].ranked &&
         std::ranges::none_of(node.inputs, [&](ValueId id) { return is_computed_size(knowledge_, id); });
}

bool StoredRanks::knows(ValueId id, int depth) {
  const Value& value = knowledge_.model()[id];
  if (id == kAbsent || (value.declared != nullptr && value.declared->type.shape)) return true;
  if (is_evident(knowledge_.model(), id)) return !value.is_input;
  if (const auto found = known_.find(id); found != known_.end()) return found->second;
  const auto is_known = [&](ValueId operand) { return knows(operand, depth + 1); };
  const bool result = value.producer != nullptr && depth < kDeepest && passes_rank_on(*value.producer) &&
                      std::ranges::all_of(value.producer->inputs, is_known);
  known_[id] = result;
  return result;
}

}  // namespace slicewise
