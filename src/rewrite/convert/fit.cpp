// Whether an opset takes a node, by its operator's signature there.
#include "rewrite/convert/steps.h"
#include "targets/onnxruntime/kernels.h"

namespace slicewise::convert {
namespace {

void require_attributes(const Node& node, const Signature& signature) {
  for (const Attribute& attribute : node.attributes) {
    if (signature.attribute(attribute.name) == nullptr && !signature.takes_other_attributes)
      refuse("it has no attribute {} there", quote(attribute.name));
  }
  for (const AttributeSignature& wanted : signature.attributes) {
    if (wanted.required && node.attribute(wanted.name) == nullptr) refuse("it needs '{}' there", wanted.name);
  }
}

// An operand whose type is not known may have any that the model uses and that the operator ever takes.
void require_any_type(const Parameter& parameter, const Parameter* newest, const Conversion& conversion) {
  for (const OperandType& type : conversion.types_in_use) {
    if (newest != nullptr && newest->takes(type) && !parameter.takes(type))
      refuse("the type of its '{}' is not known, and cannot be {} there", parameter.name, to_string(type));
  }
}

}  // namespace

void require_fit(const Edit& edit, const Conversion& conversion, std::int64_t from) {
  const Node& node = edit.node;
  const Signature* source = find_signature({}, edit.original_operator, from);
  const Signature* signature = find_signature({}, node.op_type, conversion.target);
  const DType data = edit.operand(0).dtype;
  if (target::loses_kernel(node.op_type, data, from, conversion.target)) refuse("{}", target::kNoKernel);
  // Neither has an operator that a runtime adds to ONNX's domain.
  if (source == signature) return;
  if (signature == nullptr) refuse("there is no {} there", node.operator_name());
  require_attributes(node, *signature);
  if (node.inputs.size() < signature->inputs.fewest()) refuse("it needs more inputs there");

  HashMap<std::string_view, OperandType> bound;
  const auto require_operands = [&](std::span<const ValueId> ids, Parameters Signature::* side, std::string_view what) {
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (ids[i] == kAbsent) continue;
      const Parameter* parameter = (signature->*side).at(i);
      if (parameter == nullptr) refuse("it has no {} {} there", what, i);
      const Tensor tensor = edit.tensor(ids[i]);
      const OperandType type{tensor.container, tensor.dtype, tensor.key};
      if (type.dtype == DType::Undefined) {
        if (conversion.target < from && source != nullptr)
          require_any_type(*parameter, (source->*side).at(i), conversion);
        continue;
      }
      if (!parameter->takes(type)) refuse("its '{}' cannot be {} there", parameter->name, to_string(type));
      if (parameter->variable.empty()) continue;
      const OperandType first = bound.try_emplace(parameter->variable, type).first->second;
      if (first != type) refuse("it cannot mix {} and {} there", to_string(first), to_string(type));
    }
  };
  require_operands(node.inputs, &Signature::inputs, "input");
  require_operands(node.outputs, &Signature::outputs, "output");
}

}  // namespace slicewise::convert
