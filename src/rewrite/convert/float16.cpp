// Carries out a plan of precisions: new types, new weights, and one Cast for each value that is needed in both types.
#include <Eigen/Core>

#include "infer/inference.h"
#include "ir/attributes.h"
#include "ir/weights.h"
#include "ops/operators.h"
#include "ops/signature.h"
#include "rewrite/convert/convert.h"
#include "rewrite/convert/ir_version.h"
#include "rewrite/convert/magnitudes.h"
#include "rewrite/convert/precision.h"
#include "rewrite/engine/names.h"

namespace slicewise::convert {
namespace {

// Rounds to the nearest, and ties to even, a piece at a time as the model is written.
const Literal& halved(Weights& weights, const Literal& literal) {
  constexpr std::size_t kRatio = sizeof(float) / sizeof(Eigen::half);
  const auto fill = [&weights, &literal](std::size_t first_byte, std::span<char> out) {
    const TensorBytes source = weights.read_aligned(literal, first_byte * kRatio, out.size() * kRatio);
    const auto to_half = [](float element) { return Eigen::half(element); };
    std::ranges::transform(source.as<float>(), reinterpret_cast<Eigen::half*>(out.data()), to_half);
  };
  const std::size_t granule = literal.recipe != nullptr ? literal.recipe->granule / kRatio : 1;
  return weights.computed(DType::Float16, literal.dims, fill, std::max(granule, sizeof(Eigen::half)));
}

Attribute cast_to(DType dtype) { return int_attribute("to", static_cast<std::int64_t>(dtype)); }

class Halver {
 public:
  Halver(Model& model, const PrecisionPlan& plan) : model_(model), plan_(plan) {}

  void run() {
    HashSet<ValueId> kept_constants;
    for (const FloatUse& use : plan_.uses) {
      const ValueId id = *use.slot;
      if (use.wants_half == plan_.halves.contains(id)) {
        kept_constants.insert(id);
        continue;
      }
      *use.slot = twin_of(id);
      if (use.reader != nullptr) use.reader->edited = true;
    }
    for (const auto& [id, twin] : twins_) {
      const auto& outputs = model_[id].graph->outputs;
      const bool gave_way = model_[twin].initializer != nullptr && !kept_constants.contains(id);
      if (gave_way || std::ranges::count(outputs, twin, &Port::value) > 0) hand_over_name(id, twin);
    }
    for (const ValueId id : plan_.halves) retype(id);
    for_each_graph(*model_.main, [&](Graph& graph) { place_casts(graph); });
    for (auto* ports : {&model_.main->inputs, &model_.main->outputs}) {
      for (Port& port : *ports) declare_if_half(port);
    }
  }

 private:
  // The same numbers in the other type.
  ValueId twin_of(ValueId id) {
    if (const auto known = twins_.find(id); known != twins_.end()) return known->second;
    const ValueId twin = model_.add_value({.graph = model_[id].graph});
    twins_.emplace(id, twin);
    const bool is_half = !plan_.halves.contains(id);
    if (is_half) half_twins_.insert(twin);
    if (const Literal* literal = float_constant(model_, id)) {
      add_initializer(model_, twin, halved(model_.weights(), *literal));
      return twin;
    }
    model_.add_node({.op_type = "Cast",
                     .inputs = {model_.arena.make(id), 1},
                     .outputs = {model_.arena.make(twin), 1},
                     .attributes = {model_.arena.make(cast_to(is_half ? DType::Float16 : DType::Float)), 1},
                     .edited = true});
    return twin;
  }

  void hand_over_name(ValueId id, ValueId twin) {
    model_[twin].name = std::exchange(model_[id].name, {});
    model_[id].declared = nullptr;
  }

  void retype(ValueId id) {
    Node* node = model_[id].producer;
    if (node == nullptr) return;
    model_[id].declared = nullptr;
    if (!node->is("Cast") && !node->is("ConstantOfShape")) return;
    Attribute typed = cast_to(DType::Float16);
    if (node->is("ConstantOfShape")) {
      static constexpr std::array<std::int64_t, 1> kOneElement{1};
      static constexpr Literal kZero{
          .dtype = DType::Float16, .dims = kOneElement, .bytes = std::string_view("\0\0", 2)};
      const Attribute* fill = node->attribute("value");
      typed = tensor_attribute("value", fill != nullptr ? halved(model_.weights(), *fill->literal) : kZero);
    }
    node->attributes = {model_.arena.make(typed), 1};
    node->edited = true;
  }

  // Each right after its operand, so none runs in a loop that only reads the value.
  void place_casts(Graph& graph) {
    std::vector<Node*> nodes;
    const auto place = [&](ValueId id) {
      const auto twin = twins_.find(id);
      if (twin != twins_.end() && model_[twin->second].producer != nullptr)
        nodes.push_back(model_[twin->second].producer);
    };
    for (const Port& input : graph.inputs) place(input.value);
    for (const ValueId id : graph.initializers) {
      if (!model_[id].is_input) place(id);
    }
    for (Node* node : graph.nodes) {
      nodes.push_back(node);
      std::ranges::for_each(node->outputs, place);
    }
    graph.nodes = std::move(nodes);
  }

  void declare_if_half(Port& port) {
    if (!plan_.halves.contains(port.value) && !half_twins_.contains(port.value)) return;
    ValueType type = port.declared != nullptr ? port.declared->type : ValueType{};
    type.dtype = DType::Float16;
    declare(model_, port, type);
  }

  Model& model_;
  const PrecisionPlan& plan_;
  HashMap<ValueId, ValueId> twins_;
  HashSet<ValueId> half_twins_;
};

}  // namespace

std::vector<SimplifyReport::KeptNode> to_float16(Model& model, const Options& options, bool interface) {
  if (opset_in_force(*model.main) < kOldestSignedOpset)
    fail("float16 needs opset {} or later; convert the model's opset too", kOldestSignedOpset);
  unlist_initializers(model);
  expand_calls(model);
  PrecisionPlan plan = plan_precision(model, Inference(model, *model.main, options).result(), interface);
  Halver(model, plan).run();
  rewrite::settle_names(model, *model.main);
  return std::move(plan.kept);
}

}  // namespace slicewise::convert
