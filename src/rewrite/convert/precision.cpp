#include "rewrite/convert/precision.h"

#include "ir/weights.h"
#include "ops/operators.h"
#include "ops/signature.h"
#include "rewrite/convert/magnitudes.h"
#include "rewrite/engine/decisions.h"
#include "targets/onnxruntime/kernels.h"

namespace slicewise::convert {
namespace {

constexpr std::string_view kNoHalfForm = "it has no float16 form";

// It takes either type as it comes.
bool takes_either(const Node& node) { return node.is("Shape") || node.is("Size") || node.is("Cast"); }

// Resize takes float16 for its region too, but that picks pixels as its scales do.
bool converts(const Node& node, const Parameters& parameters, std::size_t i) {
  const Parameter* parameter = parameters.at(i);
  return parameter != nullptr && parameter->takes(DType::Float16) && !(node.is("Resize") && i > 0);
}

class Planner {
 public:
  Planner(Model& model, const Inferred& inferred)
      : model_(model),
        inferred_(inferred),
        magnitudes_(model, inferred),
        decides_(rewrite::find_deciding_values(model, std::array{model.main})),
        readers_(model.value_count()),
        demand_(model.value_count()),
        is_half_(model.node_count()) {}

  PrecisionPlan plan(bool interface) && {
    for_each_graph(*model_.main, [&](Graph& graph) {
      for (Node* node : graph.nodes) {
        for (const ValueId id : node->inputs) readers_[id].push_back(node);
      }
    });
    plan_interface(interface);
    for_each_graph(*model_.main, [&](Graph& graph) { plan_graph(graph); });
    for (Node* node : nodes_) {
      if (is_half_[node->id] && is_free(*node) && !settled_.contains(node)) settle_group(*node);
    }
    for (Node* node : nodes_) settle_normalization(*node);
    for (Node* node : nodes_) list_uses(*node);
    return std::move(plan_);
  }

 private:
  struct Demand {
    std::int64_t full = 0;
    std::int64_t half = 0;
  };

  bool holds_floats(ValueId id) const { return id != kAbsent && inferred_[id].dtype == DType::Float; }
  bool is_plain(ValueId id) const { return holds_floats(id) && inferred_[id].container == Container::Tensor; }
  const Signature* signature_of(const Node& node) const {
    return find_signature(node.domain, node.op_type, opset_in_force(*model_.main, node.domain));
  }

  bool wants_half(const Node& node, std::size_t i) const {
    return is_half_[node.id] && converts(node, signature_of(node)->inputs, i);
  }

  void keep(std::string what, std::string_view why) { plan_.kept.push_back({std::move(what), std::string(why)}); }

  void plan_interface(bool interface) {
    for (const Port& input : model_.main->inputs) {
      const ValueId id = input.value;
      const Literal* fallback = model_[id].initializer;
      if (!is_plain(id) || (!interface && fallback == nullptr)) continue;
      const std::string name = text("input {}", quote(model_[id].name));
      if (fallback != nullptr) {
        keep(name, "it is a weight that callers may replace, unless initializers are taken as constants");
      } else {
        plan_.halves.insert(id);
      }
    }
    for (Port& output : model_.main->outputs) {
      ValueId id = output.value;
      if (!is_plain(id)) continue;
      // An input that is also an output has one name, and so one type.
      const bool is_input = model_[id].is_input;
      const bool fits = is_input ? plan_.halves.contains(id) : !magnitudes_.is_huge(id);
      if (interface && !fits && !is_input)
        keep(text("output {}", quote(model_[id].name)), "it may be beyond float16's range");
      add_output(output, interface && fits);
    }
  }

  void add_output(Port& output, bool wants_half) {
    plan_.uses.push_back({&output.value, nullptr, wants_half});
    count_demand(output.value, wants_half, 1);
  }

  void count_demand(ValueId id, bool wants_half, std::int64_t change) {
    std::int64_t& count = wants_half ? demand_[id].half : demand_[id].full;
    count += change;
  }

  // What passes into or out of a subgraph as an operand stays float32.
  void plan_graph(Graph& graph) {
    for (Node* node : graph.nodes) {
      const auto is_float = [&](ValueId id) { return holds_floats(id); };
      if (node->is("Constant") ||
          !(std::ranges::any_of(node->inputs, is_float) || std::ranges::any_of(node->outputs, is_float)))
        continue;
      nodes_.push_back(node);
      const std::string why = inferred_.reached(graph) ? objection(*node) : "the types in its graph are not known";
      is_half_[node->id] = why.empty();
      count_node(*node, 1);
      if (!why.empty() && !takes_either(*node)) keep(model_.describe(*node), why);
    }
    if (&graph == model_.main) return;
    for (Port& output : graph.outputs) {
      if (is_plain(output.value)) add_output(output, false);
    }
  }

  bool has_half_form(const Node& node) const {
    const Signature* signature = signature_of(node);
    // Its definition adds a float32 epsilon.
    if (signature == nullptr || node.is("MeanVarianceNormalization") || node.is("BitCast")) return false;
    if (node.is("Cast") || node.is("ConstantOfShape")) return true;
    SmallVector<std::string_view> converted;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (holds_floats(node.inputs[i]) && converts(node, signature->inputs, i))
        converted.push_back(signature->inputs.at(i)->variable);
    }
    // An output's type must follow from an input's, and not from an attribute.
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (!holds_floats(node.outputs[i])) continue;
      if (!converts(node, signature->outputs, i)) {
        if (i == 0) return false;
      } else if (const std::string_view variable = signature->outputs.at(i)->variable;
                 variable.empty() || !contains(converted, variable)) {
        return false;
      }
    }
    return !converted.empty();
  }

  // A runtime computes such a node in integers.
  bool is_quantized_unit(const Node& node) const {
    const auto is_dequantized = [&](ValueId id) {
      return model_[id].producer != nullptr && has_trait(*model_[id].producer, kQuantizes);
    };
    const auto quantizes = [&](const Node* reader) {
      return has_trait(*reader, kQuantizes) || reader->is("Relu") || reader->is("Clip");
    };
    if (node.output(0) == kAbsent || readers_[node.output(0)].empty()) return false;
    const auto& readers = readers_[node.output(0)];
    if (std::ranges::any_of(node.inputs, is_dequantized)) return std::ranges::all_of(readers, quantizes);
    const Node* source = model_[node.input(0)].producer;
    return quantizes(&node) && source != nullptr && !is_half_[source->id] && has_trait(*readers[0], kQuantizes);
  }

  std::string objection(const Node& node) {
    const auto any_operand = [&](const auto& holds) {
      return std::ranges::any_of(node.inputs, holds) || std::ranges::any_of(node.outputs, holds);
    };
    const auto decides = [&](ValueId id) { return holds_floats(id) && decides_[id]; };
    if (node.callee != nullptr) return "its function cannot be inlined";
    if (node.has_subgraphs) return "its subgraphs take and give float32";
    if (any_operand([&](ValueId id) { return id != kAbsent && inferred_[id].container != Container::Tensor; }))
      return "it handles sequences, maps or optionals";
    if (has_trait(node, kQuantizes) || is_quantized_unit(node)) return "it is quantised";
    if (!has_half_form(node) || target::fails_in_float16(inferred_, node)) return std::string(kNoHalfForm);
    if (any_operand([&](ValueId id) { return id != kAbsent && inferred_[id].dtype == DType::Undefined; }))
      return "the type of an operand is not known";
    if (std::ranges::any_of(node.outputs, decides) || (has_trait(node, kDecides) && any_operand(decides)))
      return "it decides an index, a size or a branch";
    const auto is_unreadable = [&](ValueId id) {
      return holds_floats(id) && model_[id].initializer != nullptr && !Weights::can_read(*model_[id].initializer);
    };
    if (any_operand(is_unreadable)) return "its weights cannot be read";
    const auto crashes = [&](const Node* reader) { return target::crashes_in_float16(inferred_, node, *reader); };
    if (std::ranges::any_of(readers_[node.output(0)], crashes)) return std::string(target::kCrashes);
    return magnitudes_.objection(node);
  }

  // Adds what the node gives and asks for to the plan, or takes it out.
  void count_node(const Node& node, std::int64_t change) {
    for (std::size_t i = 0; i < node.inputs.size() && !takes_either(node); ++i) {
      if (is_plain(node.inputs[i])) count_demand(node.inputs[i], wants_half(node, i), change);
    }
    for (std::size_t i = 0; i < node.outputs.size() && is_half_[node.id]; ++i) {
      if (!is_plain(node.outputs[i]) || !converts(node, signature_of(node)->outputs, i)) continue;
      if (change > 0) {
        plan_.halves.insert(node.outputs[i]);
      } else {
        plan_.halves.erase(node.outputs[i]);
      }
    }
  }

  // It does no arithmetic, so either type will do.
  bool is_free(const Node& node) const {
    const bool gives_floats = std::ranges::any_of(node.outputs, [&](ValueId id) { return holds_floats(id); });
    if (takes_either(node)) return gives_floats;
    return !gives_floats || has_trait(node, kMovesData) || node.is("Identity") || node.is("ConstantOfShape");
  }

  void set_half(std::span<Node* const> group, bool is_half) {
    for (const Node* node : group) {
      count_node(*node, -1);
      is_half_[node->id] = is_half;
      count_node(*node, 1);
    }
  }

  std::ptrdiff_t count_casts(const HashSet<ValueId>& values) const {
    return std::ranges::count_if(
        values, [&](ValueId id) { return (plan_.halves.contains(id) ? demand_[id].full : demand_[id].half) > 0; });
  }

  // Free nodes that pass values to each other take the type that needs fewer Casts, unless they read weights.
  void settle_group(Node& first) {
    std::vector<Node*> group;
    const auto join = [&](Node* node) {
      if (node != nullptr && is_half_[node->id] && is_free(*node) && settled_.insert(node).second)
        group.push_back(node);
    };
    join(&first);
    HashSet<ValueId> values;
    bool reads_weights = false;
    for (std::size_t next = 0; next < group.size(); ++next) {
      const Node& node = *group[next];
      for (const auto ids : {node.inputs, node.outputs}) {
        for (const ValueId id : ids) {
          if (!is_plain(id)) continue;
          if (const Literal* literal = float_constant(model_, id)) {
            reads_weights |= literal->byte_size() > Weights::kLargestSmall;
          } else if (values.insert(id).second) {
            join(model_[id].producer);
            std::ranges::for_each(readers_[id], join);
          }
        }
      }
    }
    if (reads_weights) return;
    const std::ptrdiff_t as_half = count_casts(values);
    set_half(group, false);
    if (count_casts(values) >= as_half) return set_half(group, true);
    for (const Node* node : group) {
      if (!takes_either(*node))
        keep(model_.describe(*node), "it does no arithmetic, and float16 would take more Casts");
    }
  }

  void settle_normalization(Node& last) {
    SmallVector<Node*> nodes = target::fused_normalization(model_, last);
    if (nodes.empty()) return;
    const ValueId data = nodes.front()->input(0);
    const Node& scaling = *nodes[nodes.size() - 2];
    if (plan_.halves.contains(data) && is_half_[scaling.id]) return;
    if (plan_.halves.contains(data) && model_[data].producer != nullptr) nodes.push_back(model_[data].producer);
    for (Node* node : nodes) {
      if (!is_half_[node->id]) continue;
      set_half({&node, 1}, false);
      keep(model_.describe(*node), "a normalisation needs one type for its data and its scale");
    }
  }

  void list_uses(Node& node) {
    if (takes_either(node)) return;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (is_plain(node.inputs[i])) plan_.uses.push_back({&node.inputs[i], &node, wants_half(node, i)});
    }
  }

  Model& model_;
  const Inferred& inferred_;
  Magnitudes magnitudes_;
  std::vector<bool> decides_;
  std::vector<SmallVector<Node*, 2>> readers_;
  std::vector<Demand> demand_;
  std::vector<bool> is_half_;  // By node.
  std::vector<Node*> nodes_;   // Those with a float32 operand.
  HashSet<const Node*> settled_;
  PrecisionPlan plan_;
};

}  // namespace

PrecisionPlan plan_precision(Model& model, const Inferred& inferred, bool interface) {
  return Planner(model, inferred).plan(interface);
}

}  // namespace slicewise::convert
