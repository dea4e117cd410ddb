#include "infer/custom_rules.h"

#include "ops/operators.h"

namespace slicewise {
namespace {

// Each rule's name is compared with each of these unknown operators, to catch a misspelling.
constexpr std::size_t kMostUncovered = 100;

std::string full_name(const Node& node) {
  return text("{}.{}", node.domain.empty() ? "ai.onnx" : node.domain, node.op_type);
}

Call describe_call(Op& op) {
  Call call{.output_count = op.output_count()};
  for (std::size_t i = 0; i < op.input_count(); ++i) {
    auto& input = call.inputs.emplace_back();
    if (!op.has(i)) continue;
    const Tensor& tensor = op.input(i);
    input = {std::string(name_of(tensor.dtype))};
    if (tensor.ranked) input->shape.emplace(tensor.shape.begin(), tensor.shape.end());
    if (tensor.has_integers()) input->values.emplace(tensor.values.begin(), tensor.values.end());
  }
  for (const Attribute& attribute : op.node.attributes) {
    const std::string name(attribute.name);
    if (attribute.is_reference) throw Undetermined();
    if (attribute.type == AttributeType::Int) call.attributes[name] = attribute.integer;
    if (attribute.type == AttributeType::Float) call.attributes[name] = double{attribute.number};
    if (attribute.type == AttributeType::String) call.attributes[name] = std::string(attribute.text);
    if (attribute.type == AttributeType::Ints)
      call.attributes[name] = std::vector(attribute.integers.begin(), attribute.integers.end());
  }
  call.require = [&op](const Condition& condition) {
    op.require(condition, "its rule requires {}",
               condition.constant() ? "a condition that is false" : to_string(condition));
  };
  return call;
}

}  // namespace

DType dtype_named(std::string_view name) {
  std::string plain(name);
  std::ranges::transform(plain, plain.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  for (const auto& [onnx, numpy] : {std::pair("float", "float32"), {"double", "float64"}, {"half", "float16"}}) {
    if (plain == onnx) plain = numpy;
  }
  std::vector<std::string_view> names;
  for (std::int64_t number = 1; name_of(to_dtype(number)) != "?"; ++number) {
    names.push_back(name_of(to_dtype(number)));
    if (names.back() == plain) return to_dtype(number);
  }
  fail("{} is no element type{}", quote(name), suggest(name, names));
}

CustomRules::CustomRules(const Options& options, const Model& model) : rules_(parse_rules(options.rules)) {
  for (const auto& [name, rule] : options.operators) rules_[name] = std::cref(rule);
  if (rules_.empty()) return;
  // A file of rules may describe operators that this model lacks, but not ones that it nearly has.
  HashSet<const Rule*> used;
  std::vector<std::string> uncovered;
  for (std::uint32_t id = 0; id < model.node_count(); ++id) {
    const Node& node = model.node(id);
    used.insert(find(node));
    const bool is_known =
        find(node) != nullptr || node.callee != nullptr || find_operator(node.domain, node.op_type) != nullptr;
    if (!is_known && uncovered.size() < kMostUncovered) push_unique(uncovered, full_name(node));
  }
  for (const auto& [name, rule] : rules_) {
    const auto type_of = [](std::string_view full) { return full.substr(full.rfind('.') + 1); };
    for (const std::string& other : uncovered) {
      const bool is_close = !suggest(type_of(name), std::array{type_of(other)}).empty() &&
                            !suggest(type_of(other), std::array{type_of(name)}).empty();
      if (is_close && !used.contains(&rule))
        fail("the model has no operator {}; did you mean {}?", quote(name), quote(other));
    }
  }
}

const Rule* CustomRules::find(const Node& node) const {
  auto found = rules_.find(full_name(node));
  if (found == rules_.end()) found = rules_.find(node.op_type);
  return found == rules_.end() ? nullptr : &found->second;
}

void CustomRules::apply(Op& op) const {
  std::vector<TensorType> results;
  try {
    results = (*find(op.node))(describe_call(op));
  } catch (const InputError& error) {
    fail("{}: {}", op.model().describe(op.node), error.what());
  }
  for (std::size_t i = 0; i < op.output_count(); ++i) {
    const TensorType result = i < results.size() ? results[i] : TensorType{"?"};
    if (result.dtype != "?")
      op.output(i).dtype =
          !result.dtype.empty() ? dtype_named(result.dtype) : (op.has(0) ? op.input(0).dtype : DType::Undefined);
    if (i >= results.size()) op.unknown(Reason::UnknownOperator);
    if (!result.shape) continue;
    for (const Dim dim : *result.shape) {
      if (context_of(dim) != nullptr && context_of(dim) != &op.knowledge().context())
        fail("the rule for {} gave a dim of other symbols", op.model().describe(op.node));
      if (dim.is_unknown()) {
        op.unknown(Reason::ValueDependent);
      } else {
        op.require(at_least(dim, 0), "its rule gives the dim {}", dim);
      }
    }
    op.set(i, *result.shape);
  }
}

}  // namespace slicewise
