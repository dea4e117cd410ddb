#include "infer/veils.h"

#include "slicewise/window.h"

namespace slicewise {
namespace {

// A runtime knows these whatever is written.
bool is_evident(const Model& model, ValueId id) {
  const Value& value = model[id];
  return value.producer != nullptr ? value.producer->is("Constant") : !value.is_input || value.graph == model.main;
}

// A runtime makes no use of formulas.
Tensor seen_through(Veil veil, Inference& inference, Tensor tensor) {
  if (veil != Veil::None || !as_constants(tensor.values)) tensor = tensor.without_values();
  tensor.extremes = nullptr;
  tensor.ranked &= veil != Veil::Rank;
  const auto shape = inference.context.arena.copy(tensor.ranked ? tensor.shape : Shape());
  for (Dim& dim : shape) {
    if (veil != Veil::None || !dim.is_constant()) dim = inference.context.made_up_symbol("?", kNonNegative);
  }
  tensor.shape = shape;
  return tensor;
}

// onnxruntime's Concat lets an empty operand have any shape, but its inference does not.
Veil veil_for_concat(const Inference& inference, const Node& node) {
  const Attribute* axis = node.is("Concat") ? node.attribute("axis") : nullptr;
  std::optional<Dims> fixed;
  Veil veil = Veil::None;
  for (const ValueId id : node.inputs) {
    if (axis == nullptr || !inference[id].ranked) continue;
    const Shape shape = inference[id].shape;
    if (!fixed) fixed.emplace(shape);
    if (fixed->size() != shape.size()) return Veil::Rank;
    for (std::size_t i = 0; i < shape.size(); ++i) {
      if (!shape[i].is_constant() || wrap_index(axis->integer, shape.size()) == i) continue;
      if ((*fixed)[i].is_constant() && (*fixed)[i] != shape[i]) veil = Veil::Sizes;
      (*fixed)[i] = shape[i];
    }
  }
  return veil;
}

// Its inference also gives the result each number that any operand has, an empty one too.
bool takes_size_from_empty_operand(const Inference& inference, const Node& node) {
  const Attribute* axis = node.is("Concat") ? node.attribute("axis") : nullptr;
  const Shape result = inference[node.output(0)].shape;
  for (const ValueId id : node.inputs) {
    const Shape part = inference[id].shape;
    for (std::size_t i = 0; axis != nullptr && part.size() == result.size() && i < part.size(); ++i) {
      if (part[i].is_constant() && part[i] != result[i] && wrap_index(axis->integer, part.size()) != i) return true;
    }
  }
  return false;
}

bool passes(Inference& inference, const Graph& branch, std::span<const ValueId> reads, Veil veil) {
  std::deque<Override<Tensor>> disguises;
  for (const ValueId id : reads) {
    const Veil own = is_evident(inference.model, id) ? Veil::None : veil;
    disguises.emplace_back(inference.tensor(id), seen_through(own, inference, inference[id]));
  }
  for (const Port& input : branch.inputs)
    inference.tensor(input.value) = seen_through(Veil::Rank, inference, inference[input.value]);
  const auto is_refused = [&](const Node* node) { return veil_for_concat(inference, *node) != Veil::None; };
  return inference.could_run(branch) && std::ranges::none_of(branch.nodes, is_refused);
}

// Whether a runtime cannot work out the node's sizes from its input's.
bool hides_sizes(const Inference& inference, const Node& node) {
  const auto is_computed = [&](ValueId id) { return id != kAbsent && !as_constants(inference[id].values); };
  return contains(std::array{"Pad", "Reshape", "Resize", "Slice", "Tile"}, node.op_type) &&
         std::ranges::any_of(node.inputs | std::views::drop(1), is_computed);
}

// Whether slicewise may know more of the value's sizes than a runtime that knows those of its operands.
bool may_be_news(const Inference& inference, ValueId id) {
  const Model& model = inference.model;
  const Node* node = model[id].producer;
  if (node == nullptr && model[id].is_input && model[id].graph == model.main) {
    const Tensor declared = inference.interface.declared(id);
    return !declared.ranked || !as_constants(declared.shape);
  }
  if (node == nullptr) return model[id].is_input;
  const auto is_computed_size = [&](ValueId operand) {
    return inference[operand].has_values && !is_evident(model, operand);
  };
  return node->has_subgraphs || !node->domain.empty() || std::ranges::any_of(node->inputs, is_computed_size);
}

// Veils these values, and those from which a runtime could work them out, unless it can do so in any case.
void spread(Inference& inference, std::vector<ValueId> pending, Veil veil, Veils& veils) {
  HashSet<ValueId> met;
  bool has_news = false;
  while (!pending.empty() && inference.context.credit >= 0) {
    const ValueId id = pending.back();
    pending.pop_back();
    const bool is_veiled = veils.contains(id) && veils[id] >= veil;
    has_news |= is_veiled;
    if (is_veiled || !met.insert(id).second) continue;
    --inference.context.credit;
    has_news |= may_be_news(inference, id);
    const Node* node = inference.model[id].producer;
    if (node == nullptr) continue;
    if (veil == Veil::Rank && node->is("Reshape")) {
      pending.push_back(node->input(1));
    } else if (veil == Veil::Rank || !hides_sizes(inference, *node)) {
      for_each_use(*node, [&](ValueId source) { pending.push_back(source); });
    }
  }
  for (const ValueId id : met) {
    if (has_news && !is_evident(inference.model, id)) veils[id] = veil;
  }
}

void veil_for_branch(Inference& inference, const Graph& branch, Veils& veils) {
  HashSet<ValueId> seen;
  std::vector<ValueId> reads;
  const auto read = [&](ValueId id) {
    if (!inference.model[id].graph->is_within(branch) && seen.insert(id).second) reads.push_back(id);
  };
  for (const Node* node : branch.nodes) for_each_use(*node, read);
  for (const Veil veil : {Veil::None, Veil::Sizes, Veil::Rank}) {
    if (!passes(inference, branch, reads, veil)) continue;
    if (veil != Veil::None) spread(inference, reads, veil, veils);
    return;
  }
}

// Where the text and onnxruntime differ, onnxruntime plans by the text as far as it knows the sizes.
bool is_misjudged(const Inference& inference, const Node& node) {
  if (!inference.hazards.contains(node.id)) return inference.misjudged.contains(node.id);
  const auto stays_open = [](Dim from, Dim to) { return from.is_constant() && traits_of(to).made_up; };
  const Shape from = inference[node.input(0)].shape;
  return std::ranges::mismatch(from, inference[node.output(0)].shape, std::not_fn(stays_open)).in1 != from.end();
}

// What onnxruntime infers from a wrong size is wrong too, and with true sizes beside it would seem complete.
void veil_what_follows(const Graph& graph, HashSet<ValueId>& misled, Veils& veils) {
  for (const Node* node : graph.nodes) {
    bool follows = false;
    for_each_subgraph(*node, [&](const Graph& inner) { veil_what_follows(inner, misled, veils); });
    for_each_use(*node, [&](ValueId id) { follows |= misled.contains(id); });
    for (const ValueId id : node->outputs) {
      if (id == kAbsent || !(follows || misled.contains(id))) continue;
      misled.insert(id);
      veils[id] = std::max(veils[id], Veil::Sizes);
    }
  }
}

// Whether ONNX's inference gives the node's outputs a rank whenever its operands have one.
bool passes_rank_on(const Inference& inference, const Node& node) {
  const bool squeezes_all = node.is("Squeeze") && node.input(1) == kAbsent && node.attributes.empty();
  const bool has_weak_rule = contains(std::array{"Compress", "Einsum", "Unique"}, node.op_type) || squeezes_all;
  const auto is_computed_size = [&](ValueId id) {
    return id != kAbsent && inference[id].has_values && !is_evident(inference.model, id);
  };
  return node.domain.empty() && !node.has_subgraphs && node.callee == nullptr && !has_weak_rule &&
         inference[node.output(0)].ranked &&
         std::ranges::none_of(node.inputs, is_computed_size);
}

bool knows_rank(const Inference& inference, ValueId id, HashMap<ValueId, bool>& known, int depth = 0) {
  constexpr int kDeepest = 500;
  const Value& value = inference.model[id];
  if (id == kAbsent || (value.declared != nullptr && value.declared->type.shape)) return true;
  if (is_evident(inference.model, id)) return !value.is_input;
  if (const auto found = known.find(id); found != known.end()) return found->second;
  const auto knows = [&](ValueId operand) { return knows_rank(inference, operand, known, depth + 1); };
  const bool result = value.producer != nullptr && depth < kDeepest && passes_rank_on(inference, *value.producer) &&
                      std::ranges::all_of(value.producer->inputs, knows);
  known[id] = result;
  return result;
}

// Whether the stored type tells a runtime all that could be written.
bool is_fully_declared(const Inference& inference, ValueId id) {
  const Declaration* declared = inference.model[id].declared;
  const Tensor& tensor = inference[id];
  const auto is_told = [](const Extent& stored, Dim dim) { return !dim.is_constant() || dim == stored.size; };
  return declared != nullptr && declared->type.shape && tensor.ranked && !tensor.has_values &&
         std::ranges::equal(*declared->type.shape, tensor.shape, is_told);
}

// An empty stack keeps its shape only if a runtime learns nothing new about all that the body's output comes from.
void veil_idle_outputs(const Inference& inference, Veils& veils) {
  std::vector<ValueId> pending(inference.idle_outputs.begin(), inference.idle_outputs.end());
  HashSet<ValueId> met;
  HashMap<ValueId, bool> known_ranks;
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    if (!met.insert(id).second || is_evident(inference.model, id)) continue;
    const Value& value = inference.model[id];
    const bool is_reached = inference.reached(*value.graph);
    if (is_reached && !inference.idle_outputs.contains(id) && is_fully_declared(inference, id)) continue;
    veils[id] = std::max(veils[id], knows_rank(inference, id, known_ranks) ? Veil::Sizes : Veil::Rank);
    if (value.producer != nullptr) for_each_use(*value.producer, [&](ValueId source) { pending.push_back(source); });
  }
}

void search(Inference& inference, const Graph& graph, HashSet<ValueId>& misled, Veils& veils) {
  for (const Node* node : graph.nodes) {
    if (const Veil veil = veil_for_concat(inference, *node); veil != Veil::None)
      spread(inference, {node->inputs.begin(), node->inputs.end()}, veil, veils);
    if (is_misjudged(inference, *node)) spread(inference, {node->input(0)}, Veil::Sizes, veils);
    const bool is_open = inference.hazards.contains(node->id) && inference.cause_of(inference[node->output(0)]);
    if (is_open || takes_size_from_empty_operand(inference, *node))
      misled.insert(node->output(0));
    if (node->callee != nullptr && inference.reached(*node->callee)) search(inference, *node->callee, misled, veils);
    for_each_subgraph(*node, [&](const Graph& inner) {
      if (inference.reached(inner)) return search(inference, inner, misled, veils);
      if ((node->is("If") || node->is("Loop")) && inference.may_run_subgraphs())
        veil_for_branch(inference, inner, veils);
    });
  }
}

}  // namespace

bool runtime_knows_rank(const Inference& inference, ValueId id) {
  HashMap<ValueId, bool> known;
  return knows_rank(inference, id, known);
}

Veils find_veils(Inference& inference) {
  const Override credit(inference.context.credit, std::min(inference.context.credit, kBaseCredit / 4));
  Veils veils;
  HashSet<ValueId> misled;
  search(inference, *inference.model.main, misled, veils);
  if (!misled.empty()) veil_what_follows(*inference.model.main, misled, veils);
  veil_idle_outputs(inference, veils);
  return veils;
}

}  // namespace slicewise
