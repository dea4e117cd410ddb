#include "infer/operators.h"

#include "infer/rules/rules.h"

namespace slicewise {
namespace {

using Entries = SmallVector<std::pair<std::string_view, const Operator*>, 2>;

HashMap<std::string_view, Entries> index_by_name() {
  HashMap<std::string_view, Entries> index;
  index.reserve(400);
  for (const auto& [domain, operators] : operator_families()) {
    for (const Operator& entry : operators) {
      for (const std::string_view name : split_outside_brackets(entry.names, ' '))
        index[name].emplace_back(domain, &entry);
    }
  }
  return index;
}

// Stored types are all that there is to go by.
void infer_unknown(Op& op, Reason reason) {
  op.unknown(reason);
  for (std::size_t i = 0; i < op.output_count(); ++i) {
    const Declaration* declared = op.inference.model[op.node.outputs[i]].declared;
    if (declared == nullptr || op.inference.is_exhausted()) continue;
    op.inference.context.credit -= std::ssize(declared->record);
    ValueType type = declared->type;
    if (!op.inference.trusts_stored_shapes || op.inference.interface.is_stale(op.node.outputs[i])) type.shape.reset();
    op.output(i) = op.inference.interface.from_stored_type(type);
    if (type.shape) op.inference.trusted.insert(op.node.outputs[i]);
  }
}

void check_arity(const Op& op, Arity arity) {
  const auto inputs = static_cast<int>(op.input_count());
  if (inputs < arity.least_inputs)
    op.malformed(text("it has {}, but needs {}", counted(op.input_count(), "input"), arity.least_inputs));
  if (inputs > arity.most_inputs)
    op.malformed(text("it has {}, but takes {}", counted(op.input_count(), "input"), arity.most_inputs));
  if (op.output_count() == 0 || static_cast<int>(op.output_count()) > arity.most_outputs) {
    op.malformed(text("it has {}, but gives {}", counted(op.output_count(), "output"),
                      op.output_count() == 0 ? 1 : arity.most_outputs));
  }
}

void infer_known(Op& op, const Operator& entry) {
  check_arity(op, entry.arity);
  const auto is_given = [](TypeSource source) { return source.input >= 0 || source.fixed != DType::Undefined; };
  TypeSource source = entry.types[0];
  for (std::size_t i = 0; i < op.output_count(); ++i) {
    if (i < entry.types.size() && is_given(entry.types[i])) source = entry.types[i];
    op.output(i).dtype = source.input >= 0 ? op.input(static_cast<std::size_t>(source.input)).dtype : source.fixed;
  }
  if (is_given(entry.types[0]) && op.has(0)) {
    if (op.input(0).container != Container::Tensor)
      op.malformed(text("input 0 is {}, not a tensor", to_string(op.input(0))));
    // Spares long runs of rankless nodes an exception each.
    if (!op.input(0).ranked) return;
  }
  if (op.inference.is_exhausted()) return void(op.unknown(Reason::TooComplex));
  entry.rule(op);
}

}  // namespace

const Operator* find_operator(std::string_view domain, std::string_view name) {
  static const auto kIndex = index_by_name();
  const auto found = kIndex.find(name);
  if (found == kIndex.end()) return nullptr;
  for (const auto& [its_domain, entry] : found->second) {
    if (its_domain == domain) return entry;
  }
  return nullptr;
}

void apply_rule(Op& op) {
  try {
    const Operator* entry = find_operator(op.node.domain, op.node.op_type);
    if (op.node.callee != nullptr) {
      rules::infer_call(op);
    } else if (op.inference.custom_rules.covers(op.node)) {
      op.inference.custom_rules.apply(op);
    } else if (entry == nullptr || op.opset < entry->since || op.opset > entry->until) {
      infer_unknown(op, Reason::UnknownOperator);
    } else if (op.opset > newest_opset(op.node.domain)) {
      infer_unknown(op, Reason::NewerOpset);
    } else {
      infer_known(op, *entry);
    }
  } catch (const Undetermined&) {
    // What the rule has set stands; the rest is unknown.
    return op.finish();
  }
  op.finish();
}

}  // namespace slicewise
