// Patterns that onnxruntime fuses by their spelling. A shorter spelling would run slower, so they stay as they are.
#pragma once

#include "ir/graph.h"

namespace slicewise::target {

/// What the transformer optimiser looks for behind this node: a Softmax's mask, or an Add's position embeddings.
SmallVector<const Node*> nodes_spelled_for_fusion(const Model& model, const Node& node);

/// Whether the node computes on dequantised operands. With its QuantizeLinear it runs as one integer kernel.
bool starts_quantized_unit(const Model& model, const Node& node);

/// The nodes of a spelled-out norm or Gelu that ends here.
SmallVector<const Node*> arithmetic_fused_at_load(const Model& model, const Node& node);
/// The nodes of an attention block that ends here, from its projections on.
SmallVector<const Node*> attention_fused_at_load(const Model& model, const Node& node);
bool has_attention_operator(std::int64_t opset);

}  // namespace slicewise::target
