#include "rewrite/convert/magnitudes.h"

#include <cmath>

#include "ir/weights.h"
#include "ops/operators.h"

namespace slicewise::convert {
namespace {

// Half of float16's greatest number, so that a mask can still be added to something.
constexpr float kLargestOrdinary = 65504.0F / 2;
// Its least normal number. Many processors flush what is smaller to zero.
constexpr float kSmallestOrdinary = 0x1p-14F;

bool is_any(const Node& node, std::initializer_list<std::string_view> op_types) {
  return contains(op_types, node.op_type);
}

// The result is an ordinary number whatever the operands.
bool bounds_its_result(const Node& node) {
  const std::string_view name = node.op_type;
  return name.ends_with("Attention") || (name.ends_with("Normalization") && name != "BatchNormalization") ||
         is_any(node, {"Atan", "Cos", "Erf", "HardSigmoid", "Hardmax", "Log", "Shape", "Sigmoid", "Sign", "Sin", "Size",
                       "Softmax", "Softsign", "Tanh"});
}

// One element that became 0 would give an infinity or a NaN.
bool fears_zero(const Node& node, std::size_t i) {
  return (node.is("Div") && i == 1) || is_any(node, {"Clip", "Log", "Max", "Pow", "Reciprocal", "Sqrt"});
}

}  // namespace

const Literal* float_constant(Model& model, ValueId id) {
  const Value& value = model[id];
  const Literal* literal = value.is_input ? nullptr : value.initializer;
  if (value.producer != nullptr && value.producer->is("Constant") && value.producer->attributes.size() == 1) {
    const Attribute& held = value.producer->attributes[0];
    literal = held.literal;
    if (held.type == AttributeType::Float) {
      const std::string_view bytes(reinterpret_cast<const char*>(&held.number), sizeof(float));
      literal = model.arena.make(Literal{.dtype = DType::Float, .bytes = bytes});
    }
  }
  return literal != nullptr && literal->dtype == DType::Float && Weights::can_read(*literal) ? literal : nullptr;
}

Magnitudes::Magnitudes(Model& model, const Inferred& inferred)
    : model_(model), inferred_(inferred), magnitudes_(model.value_count()) {
  for_each_graph(*model.main, [&](const Graph& graph) {
    for (const Node* node : graph.nodes) {
      if (is_any(*node, {"GlobalAveragePool", "ReduceMean", "ReduceSum"})) summed_.insert(node->input(0));
    }
  });
  // A loop's next iteration reads what this one gives.
  do {
    raised_ = false;
    trace(*model.main);
  } while (raised_);
}

const Magnitudes::Span* Magnitudes::span_of(ValueId id) {
  if (const auto known = spans_.find(id); known != spans_.end()) return &known->second;
  const Literal* literal = float_constant(model_, id);
  const Value& value = model_[id];
  if (value.is_input && value.initializer != nullptr) literal = value.initializer;
  if (value.producer != nullptr && value.producer->is("ConstantOfShape")) {
    const Attribute* fill = value.producer->attribute("value");
    literal = fill != nullptr ? fill->literal : nullptr;
  }
  if (literal == nullptr || literal->dtype != DType::Float || !Weights::can_read(*literal)) return nullptr;
  float least = HUGE_VALF;
  float greatest = -HUGE_VALF;
  float smallest = HUGE_VALF;
  model_.weights().stream(*literal, [&](std::string_view piece) {
    for (const float element : std::span(reinterpret_cast<const float*>(piece.data()), piece.size() / sizeof(float))) {
      if (!std::isfinite(element)) continue;
      least = std::min(least, element);
      greatest = std::max(greatest, element);
      if (element != 0) smallest = std::min(smallest, std::abs(element));
    }
  });
  return &spans_.emplace(id, Span{least, greatest, smallest}).first->second;
}

Magnitude Magnitudes::of_operand(const Node& node, std::size_t i) {
  const ValueId id = node.inputs[i];
  const Span* span = id != kAbsent ? span_of(id) : nullptr;
  if (span == nullptr) return magnitudes_[id];
  const float largest = std::max(-span->least, span->greatest);
  if (largest > kLargestOrdinary) return Magnitude::Huge;
  if (span->smallest >= kSmallestOrdinary) return Magnitude::Ordinary;
  if (fears_zero(node, i)) return Magnitude::Factor;
  // A bias that small changes nothing, but one number that is added everywhere is an epsilon.
  const bool is_bias = (i >= 2 || is_any(node, {"Add", "Sub"})) && span->least != span->greatest;
  return largest < kSmallestOrdinary && !is_bias ? Magnitude::Factor : Magnitude::Ordinary;
}

// What the operator itself makes of ordinary numbers.
Magnitude Magnitudes::own_magnitude(const Node& node) const {
  const DType from = inferred_[node.input(0)].dtype;
  const bool is_wide_integer = is_integer(from) && bits_of(from) > 8;
  if (node.is("Range") || (is_any(node, {"Cast", "CastLike"}) && is_wide_integer)) return Magnitude::Counted;
  const bool is_power = node.is("Pow") || (node.is("Mul") && node.input(0) == node.input(1));
  if (is_power && summed_.contains(node.output(0))) return Magnitude::Factor;
  const bool spreads = is_any(node, {"CumProd", "DynamicQuantizeLinear", "Exp", "ReduceProd", "ReduceSumSquare"});
  return spreads ? Magnitude::Factor : Magnitude::Ordinary;
}

Magnitude Magnitudes::of_result(const Node& node) {
  if (bounds_its_result(node) || has_trait(node, kQuantizes)) return own_magnitude(node);
  Magnitude result = Magnitude::Ordinary;
  bool meets_data = false;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const ValueId id = node.inputs[i];
    if (inferred_[id].dtype != DType::Float || (node.is("CastLike") && i == 1)) continue;
    Magnitude operand = of_operand(node, i);
    const Span* span = span_of(id);
    meets_data |= span == nullptr && operand == Magnitude::Ordinary;
    if (operand == Magnitude::Huge && span != nullptr) {
      // A bound that is far away is never reached.
      const bool is_floor = node.is("Max") || (node.is("Clip") && i == 1);
      const bool is_ceiling = node.is("Min") || (node.is("Clip") && i == 2);
      if ((is_floor && span->greatest < 0) || (is_ceiling && span->least > 0)) operand = Magnitude::Ordinary;
      if (node.is("Div") && i == 1) operand = Magnitude::Ordinary;
    }
    result = std::max(result, operand);
  }
  if (result == Magnitude::Huge) return result;

  // A product of two vectors, as of positions and frequencies, adds nothing up.
  const Shape left = inferred_[node.input(0)].shape;
  const bool is_outer_product = node.is("Einsum") || (node.is("MatMul") && !left.empty() && left.back() == Dim(1));
  const bool is_layer = has_trait(node, kSumsProducts) && !is_outer_product;
  const bool is_ratio = node.is("Div") && node.inputs.size() == 2 && span_of(node.inputs[0]) == nullptr &&
                        of_operand(node, 1) == Magnitude::Factor;
  const bool is_applied = meets_data && (result == Magnitude::Counted || node.is("Mul"));
  if (is_layer || is_ratio || is_applied) result = Magnitude::Ordinary;
  return std::max(result, own_magnitude(node));
}

void Magnitudes::raise(ValueId id, Magnitude magnitude) {
  if (id == kAbsent || magnitude <= magnitudes_[id] || inferred_[id].dtype != DType::Float) return;
  magnitudes_[id] = magnitude;
  raised_ = true;
}

void Magnitudes::trace(const Graph& graph) {
  for (const Node* node : graph.nodes) {
    for_each_subgraph(*node, [&](const Graph& body) { trace_subgraph(*node, body); });
    if (node->has_subgraphs) continue;
    const Magnitude result = of_result(*node);
    for (const ValueId id : node->outputs) raise(id, result);
  }
}

void Magnitudes::trace_subgraph(const Node& node, const Graph& body) {
  const auto leaving = [&](std::size_t i) {
    ValueId id = body.outputs[i].value;
    return of_operand({.inputs = {&id, 1}}, 0);
  };
  // A Loop's body takes the iteration's number first, and gives the condition first.
  const std::size_t offset = node.is("Loop") ? 1 : 0;
  for (std::size_t i = 0; i < std::min(body.inputs.size(), node.inputs.size()); ++i)
    raise(body.inputs[i].value, of_operand(node, i));
  trace(body);
  for (std::size_t i = offset; i < body.outputs.size(); ++i) {
    raise(node.output(i - offset), leaving(i));
    if (i + offset >= body.inputs.size()) continue;
    const ValueId carried = body.inputs[i + offset].value;
    raise(carried, leaving(i));
    raise(node.output(i - offset), magnitudes_[carried]);
  }
}

std::string Magnitudes::objection(const Node& node) {
  Magnitude worst = own_magnitude(node);
  if (node.is("ConstantOfShape")) worst = of_operand({.inputs = node.outputs}, 0);
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const Magnitude operand = of_operand(node, i);
    const Span* span = operand != Magnitude::Ordinary ? span_of(node.inputs[i]) : nullptr;
    if (span != nullptr) {
      const float largest = -span->least > span->greatest ? span->least : span->greatest;
      return text("float16 is too narrow for its constant {:g}", operand == Magnitude::Huge ? largest : span->smallest);
    }
    worst = std::max(worst, operand);
  }
  switch (worst) {
    case Magnitude::Counted: return "it computes with sizes or integers";
    case Magnitude::Factor: return "its numbers may be too small or too large for float16";
    case Magnitude::Huge: return "it reads numbers beyond float16's range";
    default: return {};
  }
}

}  // namespace slicewise::convert
