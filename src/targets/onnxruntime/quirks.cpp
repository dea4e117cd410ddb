#include "targets/onnxruntime/quirks.h"

#include <cmath>

#include "ops/operators.h"
#include "targets/onnxruntime/fused_patterns.h"

namespace slicewise::target {
namespace {

bool is_positive_zero(const Real* real) {
  return real != nullptr && real->constant() == 0.0 && !std::signbit(*real->constant());
}

}  // namespace

// On the CPU, SkipLayerNormalization takes several times as long as an Add and a LayerNormalization.
void hide_from_slow_fusions(const Model& model, HiddenShapes& hidden) {
  const auto is_inner = [&](ValueId id) {
    const Node* producer = model[id].producer;
    const bool is_output = std::ranges::count(model.main->outputs, id, &Port::value) > 0;
    return producer != nullptr && !producer->is("Gather") && !producer->is("Constant") && !is_output;
  };
  for (const Node* node : model.main->nodes) {
    const bool starts_norm = node->is("LayerNormalization") || node->is("ReduceMean");
    const Node* sum = starts_norm ? model[node->input(0)].producer : nullptr;
    if (sum != nullptr && sum->is("Add") && std::ranges::all_of(sum->inputs, is_inner))
      hidden.try_emplace(sum->input(1), Hidden::Names);
  }
}

bool Quirks::survey(Inference& inference) {
  const Inferred& inferred = inference.result();
  HashSet<ValueId> operands;
  for (const std::uint32_t id : std::views::keys(inferred.findings.hazards)) {
    for (const ValueId operand : inferred.model.node(id).inputs | std::views::drop(1)) operands.insert(operand);
  }
  const auto is_fixed = [&](const Port& input) {
    return as_constants(inference.knowledge().current(input.value).shape).has_value();
  };
  has_fixed_sizes_ = std::ranges::all_of(inferred.model.main->inputs, is_fixed);
  HiddenShapes hidden = find_hidden_shapes(inference);
  const bool differs = operands != hazard_operands_ || hidden != hidden_;
  hazard_operands_ = std::move(operands);
  hidden_ = std::move(hidden);
  return differs;
}

void Quirks::start_pass() {
  refused_constants_.clear();
  spelled_for_fusion_.clear();
  fused_at_load_.clear();
  fused_in_any_layout_.clear();
  measured_.clear();
}

void Quirks::note_spelling(const Model& model, const Node& node) {
  const bool allows_zero = node.is("Reshape") && std::ranges::count(node.attributes, 1, &Attribute::integer) > 0;
  if (allows_zero) refused_constants_[node.input(1)] = Refusal::ZeroWithMinusOne;
  if (node.is("Div") || node.is("Mod")) refused_constants_[node.input(1)] = Refusal::Zero;
  if (node.is("Shape") || node.is("Size")) measured_.insert(node.input(0));
  for (const Node* fused : arithmetic_fused_at_load(model, node)) {
    fused_at_load_.insert(fused);
    fused_in_any_layout_.insert(fused);
  }
  // With fixed sizes or an Attention operator, the rewrites do better than the runtime's transformer optimiser.
  if (has_fixed_sizes_ || has_attention_operator(opset_in_force(*model.main))) return;
  for (const Node* spelled : nodes_spelled_for_fusion(model, node)) spelled_for_fusion_.insert(spelled);
  for (const Node* fused : attention_fused_at_load(model, node)) fused_at_load_.insert(fused);
}

bool Quirks::must_stay(const Node& node) const {
  const auto is_hidden = [&](ValueId id) { return hidden_.contains(id); };
  return !hidden_.empty() && !node.has_subgraphs && std::ranges::any_of(node.outputs, is_hidden);
}

bool Quirks::must_stay_computed(Knowledge& knowledge, ValueId id) const {
  if (hazard_operands_.contains(id)) return true;
  const auto refused = refused_constants_.find(id);
  if (refused == refused_constants_.end()) return false;
  const Tensor tensor = knowledge.current(id);
  const bool has_zero = contains(tensor.values, Dim(0)) || std::ranges::any_of(tensor.reals, is_positive_zero);
  return has_zero && (refused->second == Refusal::Zero || contains(tensor.values, Dim(-1)));
}

bool Quirks::may_share(const Model& model, const Node& node) {
  // Quantisation nodes mark where the runtime fuses, one for each reader.
  return !has_trait(node, kQuantizes) && !starts_quantized_unit(model, node);
}

bool Quirks::may_measure(const Model& model, ValueId id, std::size_t readers) const {
  return model[id].producer == nullptr || readers > 1 || measured_.contains(id);
}

}  // namespace slicewise::target
