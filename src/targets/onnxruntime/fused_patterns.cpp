#include "targets/onnxruntime/fused_patterns.h"

#include "support/text.h"

namespace slicewise::target {
namespace {

using Path = SmallVector<const Node*>;

// From the node that applies the mask back to the model's input.
constexpr auto kMaskPaths = std::to_array<std::string_view>({
    "Add Mul Sub Cast Unsqueeze Unsqueeze",
    "Add Mul Sub Unsqueeze Unsqueeze",
    "Add Where Cast Sub Expand Unsqueeze Unsqueeze",
    "Add Where Cast Sub Cast Expand Unsqueeze Unsqueeze",
    "Add Where Expand And Reshape Reshape Gather Flatten",
    "Add Where Equal Unsqueeze Unsqueeze",
    "Add Where Cast Equal Unsqueeze Unsqueeze",
    "Where Expand Reshape Equal",
    "Where Cast Expand Reshape Equal",
    "Where Equal Unsqueeze Unsqueeze",
});

// From the node that applies the mask back to the projection of the queries or keys.
constexpr auto kProjectionPaths = std::to_array<std::string_view>({
    "Add Div MatMul Transpose Reshape Add MatMul",
    "Add Mul MatMul Transpose Reshape Add MatMul",
    "Add MatMul Mul Transpose Reshape Add MatMul",
    "Add Where MatMul Transpose Reshape Add MatMul",
    "Where MatMul Transpose Reshape Add MatMul",
});

// From the sum of the embeddings back to the length of the sequence.
constexpr auto kPositionPaths = std::to_array<std::string_view>({
    "Add Gather Slice Unsqueeze Gather Shape",
    "Add Gather Slice Unsqueeze Add Gather Shape",
    "Add Gather Expand Unsqueeze Range Cast Gather Shape",
});

bool follow(const Model& model, const Node* node, std::string_view operators, Path& path) {
  const std::size_t space = operators.find(' ');
  if (node == nullptr || !node->is(operators.substr(0, space))) return false;
  path.push_back(node);
  if (space == std::string_view::npos) return true;
  for (const ValueId id : node->inputs) {
    if (follow(model, model[id].producer, operators.substr(space + 1), path)) return true;
  }
  path.pop_back();
  return false;
}

Path follow_any(const Model& model, const Node* start, std::span<const std::string_view> paths) {
  Path path;
  for (const std::string_view operators : paths) {
    if (follow(model, start, operators, path)) break;
  }
  return path;
}

}  // namespace

SmallVector<const Node*> nodes_spelled_for_fusion(const Model& model, const Node& node) {
  if (node.is("Add")) return follow_any(model, &node, kPositionPaths);
  const Node* masking = node.is("Softmax") ? model[node.input(0)].producer : nullptr;
  if (follow_any(model, masking, kProjectionPaths).empty()) return {};
  return follow_any(model, masking, kMaskPaths);
}

bool starts_quantized_unit(const Model& model, const Node& node) {
  const auto is_dequantized = [&](ValueId id) {
    return model[id].producer != nullptr && model[id].producer->op_type == "DequantizeLinear";
  };
  return !node.is("Shape") && !node.is("Size") && std::ranges::any_of(node.inputs, is_dequantized);
}

}  // namespace slicewise::target
