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

// From the end of a norm or a Gelu back to its middle. The runtime finds a norm only with its scale and bias.
constexpr auto kArithmeticPaths = std::to_array<std::string_view>({
    "Add Mul Div Sqrt Add ReduceMean",
    "Add Mul Cast Div Sqrt Add ReduceMean",
    "Mul Div Sqrt Add ReduceMean Pow",
    "Mul Mul Add Erf",
    "Mul Add Erf",
    "Mul Mul Add Tanh Mul Add",
    "Mul Add Tanh Mul Add",
    "Mul Add Tanh Mul Mul",
});

// From the view that joins the heads back to the projection of the values.
constexpr std::string_view kValuePath = "Reshape Transpose MatMul Transpose Reshape Add MatMul";

constexpr std::int64_t kAttentionOpset = 23;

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

// From the scores back to the projections.
void add_upstream(const Model& model, const Node* node, Path& block) {
  constexpr std::size_t kLargestBlock = 32;
  if (node == nullptr || node->is("Constant") || node->is("Concat") || block.size() == kLargestBlock) return;
  block.push_back(node);
  const Node* second = model[node->input(1)].producer;
  if (node->is("MatMul") && (second == nullptr || second->is("Constant"))) return;
  add_upstream(model, model[node->input(0)].producer, block);
  if (node->is("MatMul") || node->is("Add")) add_upstream(model, second, block);
}

Path attention_block(const Model& model, const Node& last) {
  Path block;
  if (!follow(model, &last, kValuePath, block)) return {};
  const Node* softmax = model[block[2]->input(0)].producer;
  if (softmax == nullptr || nodes_spelled_for_fusion(model, *softmax).empty()) return {};
  const Path to_scores = follow_any(model, model[softmax->input(0)].producer, kProjectionPaths);
  const auto product = std::ranges::find(to_scores, "MatMul", &Node::op_type);
  block.insert(block.end(), to_scores.begin(), product);
  add_upstream(model, *product, block);
  return block;
}

}  // namespace

SmallVector<const Node*> arithmetic_fused_at_load(const Model& model, const Node& node) {
  return node.is("Add") || node.is("Mul") ? follow_any(model, &node, kArithmeticPaths) : Path();
}

SmallVector<const Node*> attention_fused_at_load(const Model& model, const Node& node) {
  return node.is("Reshape") ? attention_block(model, node) : Path();
}

bool has_attention_operator(std::int64_t opset) { return opset >= kAttentionOpset; }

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
