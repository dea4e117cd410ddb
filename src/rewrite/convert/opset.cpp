// Takes each node through the steps between its opset and the target.
#include "ops/operators.h"
#include "rewrite/convert/convert.h"
#include "rewrite/convert/functions.h"
#include "rewrite/convert/ir_version.h"
#include "rewrite/convert/steps.h"
#include "rewrite/engine/names.h"
#include "rewrite/lower/lower.h"
#include "targets/onnxruntime/kernels.h"

namespace slicewise::convert {
namespace {

// In the order of the table.
std::span<const Step* const> steps_of(std::string_view op_type) {
  static const auto kByOperator = [] {
    HashMap<std::string_view, std::vector<const Step*>> index;
    for (const Step& step : all_steps()) {
      for (const std::string_view name : split_outside_brackets(step.operators, ' ')) index[name].push_back(&step);
    }
    return index;
  }();
  const auto found = kByOperator.find(op_type);
  return found == kByOperator.end() ? std::span<const Step* const>() : found->second;
}

void cross(Edit& edit, std::int64_t opset, void (*Step::*direction)(Edit&)) {
  for (const Step* step : steps_of(edit.node.op_type)) {
    if (step->opset == opset && step->*direction != nullptr && !edit.is_replaced()) (step->*direction)(edit);
  }
}

// Appends the nodes that take this one's place.
void convert_node(Conversion& conversion, Graph& graph, Node& node, std::int64_t from, std::vector<Node*>& converted) {
  if (!node.domain.empty() || node.callee != nullptr) return converted.push_back(&node);
  Edit edit(conversion, graph, node);
  for (std::int64_t opset = from + 1; opset <= conversion.target; ++opset) cross(edit, opset, &Step::up);
  for (std::int64_t opset = from; opset > conversion.target; --opset) cross(edit, opset, &Step::down);
  if (!edit.is_replaced() && target::loses_kernel(node.op_type, DType::Undefined, from, conversion.target)) {
    if (node.is("GlobalLpPool")) spell_global_lp_pool(edit);
    if (node.is("Swish")) spell_swish(edit);
  }
  const auto convert_added = [&](const std::vector<Node*>& nodes) {
    for (Node* added : nodes) {
      try {
        convert_node(conversion, graph, *added, kSpellingOpset, converted);
      } catch (const Refusal& refusal) {
        refuse("its spelling needs {}, and {}", added->op_type, refusal.why);
      }
    }
  };
  convert_added(edit.before);
  if (edit.is_replaced()) return;
  require_fit(edit, conversion, from);
  converted.push_back(&node);
  // Some of the oldest operators have no shape rule, and the steps of later nodes need ranks.
  if (from < kOldestSignedOpset && !node.has_subgraphs && edit.after.empty()) conversion.infer(node, conversion.target);
  convert_added(edit.after);
}

void note_uses(Conversion& conversion, Graph& root) {
  for_each_graph(root, [&](const Graph& graph) {
    for (const Node* node : graph.nodes) conversion.read.insert(node->inputs.begin(), node->inputs.end());
    for (const Port& output : graph.outputs) conversion.read.insert(output.value);
  });
  conversion.read.erase(kAbsent);
}

void convert_root(Conversion& conversion, Graph& root, std::int64_t from) {
  if (from != conversion.target) {
    note_uses(conversion, root);
    for_each_graph(root, [&](Graph& graph) {
      std::vector<Node*> converted;
      for (Node* node : graph.nodes) {
        // The steps may change its operator and its outputs.
        ValueId output = node->output(0);
        const Node original{.op_type = node->op_type, .name = node->name, .outputs = {&output, 1}};
        try {
          convert_node(conversion, graph, *node, from, converted);
        } catch (const Refusal& refusal) {
          const std::string described = conversion.model.describe(original);
          refuse("{} cannot be converted to opset {}: {}", described, conversion.target, refusal.why);
        }
      }
      graph.nodes = std::move(converted);
    });
  }
  set_opset(conversion.model, root, {}, conversion.target);
}

std::vector<OperandType> types_in(const Inferred& inferred) {
  std::vector<OperandType> types;
  for (ValueId id = 1; id < inferred.model.value_count(); ++id) {
    const Tensor& tensor = inferred[id];
    if (tensor.dtype != DType::Undefined) push_unique(types, OperandType{tensor.container, tensor.dtype, tensor.key});
  }
  return types;
}

// If it is a function that is refused, the model stays as it was, and the reason is returned.
std::optional<Refusal> convert_model(Model& model, const Options& options, std::int64_t from, std::int64_t opset) {
  Inference inference(model, *model.main, options);
  if (const Node* node = target::find_requantized(inference.result(), from, opset))
    fail("{} cannot be converted to opset {}: {}", model.describe(*node), opset, target::kRequantizes);
  Conversion conversion{model, inference, opset};
  conversion.types_in_use = types_in(inference.result());
  learn_from_calls(model, inference.knowledge());
  const FunctionBackup backup(model);
  try {
    for (const Function& function : model.functions) {
      if (function.body->opset() != 0) convert_root(conversion, *function.body, function.body->opset());
    }
  } catch (const Refusal& refusal) {
    backup.restore();
    return refusal;
  }
  if (opset >= from) raise_ir_version(model, opset);
  try {
    convert_root(conversion, *model.main, from);
  } catch (const Refusal& refusal) {
    throw InputError(refusal.why);
  }
  return std::nullopt;
}

}  // namespace

void require_known_opset(std::int64_t opset) {
  if (opset < kOldestSignedOpset || opset > newest_opset({}))
    fail("there is no conversion to opset {}; there is one to each from {} to {}", opset, kOldestSignedOpset,
         newest_opset({}));
}

void to_opset(Model& model, const Options& options, std::int64_t opset, SimplifyReport& report) {
  require_known_opset(opset);
  const std::int64_t from = opset_in_force(*model.main);
  if (from > newest_opset({}))
    fail("the model has opset {}, and what changed after {} is not known", from, newest_opset({}));
  if (model.main->opset() == opset) return;
  expand_calls(model);
  if (convert_model(model, options, from, opset)) {
    // What a function leaves to its callers is known where it is called.
    rewrite::inline_functions(model, report);
    rewrite::settle_names(model, *model.main);
    if (const auto refusal = convert_model(model, options, from, opset)) throw InputError(refusal->why);
  }
  if (opset < from) lower_ir_version(model, opset);
  rewrite::settle_names(model, *model.main);
  for (const Function& function : model.functions) rewrite::settle_names(model, *function.body);
  expand_calls(model);
}

}  // namespace slicewise::convert
