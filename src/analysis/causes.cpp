#include "analysis/causes.h"

#include "ops/operators.h"

namespace slicewise {
namespace {

// {tensor} is where knowledge was lost, {node} what produces it, and {rule} a rule for it to start from.
struct Wording {
  std::string_view code;
  std::string_view description;
  std::string_view advice;
};

constexpr std::array<Wording, 15> kWordings{{
    {},
    {"no-declared-shape", "input {tensor} declares no shape or no type", "state it with --input-shape"},
    {"input-value", "it depends on the values in input {tensor}", "if they never change, make {tensor} an initializer"},
    {"overridable", "initializer {tensor} is also an input, so a caller may change it", "pass --constant-initializers"},
    {"missing-data", "the values of {tensor} are in external data that is not at hand",
     "pass the model's path, with its data files beside it"},
    {"unknown-operator", "{node} is an unknown operator", "describe it with --rule '{rule}'"},
    {"newer-opset", "{node} is from opset {opset}, and the newest known is {newest}",
     "update slicewise, or convert the model to opset {newest}"},
    {"value-dependent", "the result of {node} depends on values",
     "nothing can fix it before a run; later tensors share its symbol"},
    {"rank-varies", "the rank of {node} depends on sizes or values",
     "fix the sizes that decide it with --set or --assume"},
    {"changes-in-loop", "it changes between the iterations of {node}",
     "only a dim that stays or grows by a fixed amount can be followed"},
    {"runtimes-differ", "runtimes disagree on {node}: {hazard}", "change the node to a form on which they agree"},
    {"float-rounding", "it depends on float rounding in {node}",
     "fix the input sizes with --set, or compute the size in integers"},
    {"too-complex", "the formula for {node} is too complex or may overflow",
     "fix some sizes with --set, or bound them with --assume"},
    {"never-runs", "{node} never runs, or fails when it does", "remove it with 'slicewise simplify'"},
    {"no-iterations", "{node} may not iterate, and the shape of its empty stack is then the runtime's choice",
     "declare the shapes of its body's outputs, or rule that case out with --assume"},
}};

std::string sample_rule(const Inferred& inferred, const Node& node) {
  const Tensor& first = inferred[node.input(0)];
  const std::string_view names = first.shape.size() == 4 ? "nchw" : "abcdefgh";
  const std::string dims = first.ranked && first.shape.size() <= 8 ? join(names.substr(0, first.shape.size())) : "...";
  return text("{}({}) -> [{}]", node.operator_name(), node.inputs.empty() ? "" : text("x[{}]", dims), dims);
}

}  // namespace

Unknown unknown_of(const Inferred& inferred, Cause cause) {
  const Value& value = inferred.model[cause.value];
  const Node none;
  const Node& node = value.producer != nullptr ? *value.producer : none;
  const auto hazard = inferred.findings.hazards.find(node.id);
  const std::string tensor = quote(value.name);
  const std::string producer = value.producer != nullptr ? inferred.model.describe(node) : tensor;
  const std::string why =
      hazard != inferred.findings.hazards.end() ? hazard->second : "its shape depends on the processor";
  const std::int64_t opset = value.graph != nullptr ? value.graph->opset(node.domain) : 0;
  const std::string rule = cause.reason == Reason::UnknownOperator ? sample_rule(inferred, node) : "";
  const std::int64_t newest = newest_opset(node.domain);
  const auto fill = [&](std::string_view pattern) {
    return text(fmt::runtime(pattern), fmt::arg("tensor", tensor), fmt::arg("node", producer), fmt::arg("rule", rule),
                fmt::arg("hazard", why), fmt::arg("opset", opset), fmt::arg("newest", newest));
  };
  const Wording& wording = kWordings.at(static_cast<std::size_t>(cause.reason));
  return {std::string(wording.code), std::string(value.name), fill(wording.description), fill(wording.advice)};
}

}  // namespace slicewise
