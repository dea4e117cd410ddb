// The graph as text, with slices in NumPy's notation.
#include <fnmatch.h>

#include "infer/inference.h"
#include "ops/operators.h"
#include "ops/families/slicing.h"
#include "report/report.h"

namespace slicewise::report {
namespace {

constexpr std::size_t kMostShownValues = 8;

std::string show_values(const Tensor& tensor) {
  if (!tensor.has_values || tensor.value_count() > kMostShownValues) return {};
  std::vector<std::string> values;
  for (const Dim value : tensor.values) values.push_back(to_string(value));
  for (const Real* real : tensor.reals) {
    const auto number = real != nullptr ? real->constant() : std::nullopt;
    if (!number) return {};
    values.push_back(tensor.dtype == DType::Double ? text("{}", *number) : text("{}", static_cast<float>(*number)));
  }
  return tensor.shape.empty() ? join(values) : text("[{}]", join(values));
}

// A small constant stands in place of its name.
std::string show_operand(const Inferred& inferred, ValueId id) {
  const Value& value = inferred.model[id];
  if (id == kAbsent) return "None";
  const bool is_constant = value.producer != nullptr ? value.producer->is("Constant") : !value.is_input;
  const std::string values =
      is_constant && inferred[id].shape.size() <= 1 ? show_values(inferred[id]) : "";
  return values.empty() ? printable(value.name) : values;
}

std::string show_attribute(const Attribute& attribute) {
  const auto value = [&]() -> std::string {
    switch (attribute.type) {
      case AttributeType::Int:
        return attribute.name == "to" ? std::string(name_of(static_cast<DType>(attribute.integer)))
                                      : std::to_string(attribute.integer);
      case AttributeType::Float: return text("{}", attribute.number);
      case AttributeType::String: return quote(attribute.text);
      case AttributeType::Ints:
        return attribute.integers.size() <= 2 * kMostShownValues ? text("[{}]", join(attribute.integers)) : "[...]";
      default: return "...";
    }
  };
  return text("{}={}", printable(attribute.name), value());
}

std::string show_bounds(const rules::AxisBounds& bounds) {
  const auto [axis, start, end, step] = bounds;
  const bool forwards = step.is_constant() && step.offset() > 0;
  const bool backwards = step.is_constant() && step.offset() < 0;
  const auto is_past = [](Dim bound, int side) {
    return bound.is_constant() && (side > 0 ? bound.offset() >= kMaxSize : bound.offset() <= -kFar);
  };
  const bool open_start =
      (forwards && (start == 0 || is_past(start, -1))) || (backwards && (start == -1 || is_past(start, 1)));
  const bool open_end = (forwards && is_past(end, 1)) || (backwards && is_past(end, -1));
  return text("{}:{}{}", open_start ? "" : to_string(start), open_end ? "" : to_string(end),
              step == 1 ? "" : ":" + to_string(step));
}

std::optional<std::string> show_slice(Inference& inference, const Node& node, const Graph& graph) {
  const Inferred& inferred = inference.result();
  if (!node.is("Slice") || !inferred[node.output(0)].ranked || graph.opset() > newest_opset({})) return std::nullopt;
  const Facts::Scope scope(inference.knowledge().facts());
  try {
    Op op = inference.view(node, graph);
    std::vector<std::string> parts;
    for (const rules::AxisBounds& bounds : rules::slice_bounds(op)) {
      parts.resize(std::max(parts.size(), bounds.axis + 1), ":");
      parts[bounds.axis] = show_bounds(bounds);
    }
    return text("{}[{}]", show_operand(inferred, node.inputs[0]), parts.empty() ? "..." : join(parts));
  } catch (const Undetermined&) {
    return std::nullopt;
  }
}

bool matches(const Model& model, const Node& node, const std::string& pattern) {
  const auto fits = [&](std::string_view name) {
    return name.find(pattern) != std::string_view::npos ||
           ::fnmatch(pattern.c_str(), std::string(name).c_str(), 0) == 0;
  };
  return fits(node.name) || fits(node.op_type) ||
         std::ranges::any_of(node.outputs, [&](ValueId id) { return fits(model[id].name); });
}

std::string declare(const Inferred& inferred, ValueId id) {
  return id == kAbsent ? "_" : text("{}: {}", printable(inferred.model[id].name), to_string(tensor_of(inferred, id)));
}

std::string show_node(Inference& inference, const Node& node, const Graph& graph) {
  const Inferred& inferred = inference.result();
  std::vector<std::string> arguments;
  for (const ValueId id : node.inputs) arguments.push_back(show_operand(inferred, id));
  for (const Attribute& attribute : node.attributes) {
    if (attribute.graph == nullptr) arguments.push_back(show_attribute(attribute));
  }
  const std::string call =
      show_slice(inference, node, graph).value_or(text("{}({})", node.operator_name(), join(arguments)));
  const Tensor& first = inferred[node.output(0)];
  const bool says_more =
      first.has_integers() && !inferred.cause_of({.dtype = first.dtype, .ranked = true, .shape = first.values});
  const std::string values = says_more ? show_values(first) : "";
  const std::string outputs = join(node.outputs, ", ", [&](ValueId id) { return declare(inferred, id); });
  return text("{} = {}{}{}", outputs, call, values.empty() ? "" : "  # ", values);
}

void show_graph(Inference& inference, const Graph& graph, const std::string& pattern, const std::string& indent,
                std::string& out) {
  const Inferred& inferred = inference.result();
  const Model& model = inferred.model;
  for (const Port& input : graph.inputs) {
    if (model[input.value].name.find(pattern) != std::string_view::npos)
      out += text("{}input {}\n", indent, declare(inferred, input.value));
  }
  for (const Node* node : graph.nodes) {
    const bool is_inlined = node->is("Constant") && pattern.empty() &&
                            show_operand(inferred, node->output(0)) != printable(model[node->output(0)].name);
    if (!is_inlined && matches(model, *node, pattern)) out += indent + show_node(inference, *node, graph) + "\n";
    for (const Attribute& attribute : node->attributes) {
      if (attribute.graph == nullptr) continue;
      const bool reached = inferred.reached(*attribute.graph);
      if (pattern.empty())
        out += text("{}  {}:{}\n", indent, printable(attribute.name), reached ? "" : " never runs, or is unknown");
      if (reached) show_graph(inference, *attribute.graph, pattern, indent + "    ", out);
    }
  }
  if (pattern.empty())
    out += text("{}return {}\n", indent,
                join(graph.outputs, ", ", [&](const Port& port) { return printable(model[port.value].name); }));
}

}  // namespace

std::string show(Inference& inference, std::string_view pattern) {
  std::string out;
  show_graph(inference, *inference.result().model.main, std::string(pattern), "", out);
  return out;
}

}  // namespace slicewise::report
