#include "ops/evaluate/evaluate.h"

#include "ops/evaluate/evaluation.h"
#include "ops/operators.h"
#include "ops/signature.h"

namespace slicewise::evaluate {
namespace {

HashMap<std::string_view, const Kernel*> index_kernels() {
  HashMap<std::string_view, const Kernel*> index;
  for (const auto family : {elementwise_kernels(), moving_kernels(), indexing_kernels(), reducing_kernels(),
                            product_kernels(), resize_kernels()}) {
    for (const Kernel& kernel : family) {
      for (const std::string_view name : split_outside_brackets(kernel.names, ' ')) index.emplace(name, &kernel);
    }
  }
  return index;
}

const Kernel* find_kernel(const Node& node) {
  static const auto kIndex = index_kernels();
  const auto found = kIndex.find(node.op_type);
  return found != kIndex.end() && node.domain.empty() ? found->second : nullptr;
}

// Kernels rely on this: operands of one type variable have one width.
void require_legal_types(const Op& op, const Literals& operands) {
  const bool only_moves = has_trait(op.node, kMovesData);
  const std::int64_t opset = only_moves ? std::max(op.opset, kOldestSignedOpset) : op.opset;
  const Signature* signature = find_signature({}, op.node.op_type, opset);
  require(signature != nullptr, "the operator is not computed in this opset");
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands[i] == nullptr) continue;
    const Parameter* parameter = signature->inputs.at(i);
    require(parameter != nullptr && parameter->takes(operands[i]->dtype), "the operator does not take this type");
    require(width_of(operands[i]->dtype) > 0 || has_trait(op.node, kKeepsOrder), "its elements share bytes");
    for (std::size_t k = 0; k < i && !parameter->variable.empty(); ++k) {
      if (operands[k] == nullptr || signature->inputs.at(k)->variable != parameter->variable) continue;
      require(operands[k]->dtype == operands[i]->dtype, "its operands differ in type");
      break;
    }
  }
}

}  // namespace

bool has_kernel(const Node& node) { return find_kernel(node) != nullptr; }

Literals run(Op& op, const Literals& operands, Arena& arena, Spending& spending,
             const std::function<void()>& on_rounding) {
  require_legal_types(op, operands);
  Evaluation e(op, operands, arena, spending, on_rounding);
  require(bits_of(e.result_dtype()) > 0, "its result is not numbers");
  try {
    if (op.output_count() == 1 && e.knows_result_sizes() && volume(e.result_sizes()) == 0) {
      e.give(Fill());
    } else {
      find_kernel(op.node)->run(e);
    }
  } catch (const ModelError&) {
    throw Declined{"it would fail when the model runs"};
  }
  return e.finish();
}

}  // namespace slicewise::evaluate
