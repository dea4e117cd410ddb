// Changes of a whole model's opset or precision.
#pragma once

#include "ir/graph.h"
#include "slicewise/options.h"
#include "slicewise/reports.h"

namespace slicewise::convert {

/// Throws InputError unless models can be converted to this opset.
void require_known_opset(std::int64_t opset);

/// Spells the graphs and functions in another opset of ONNX's own domain.
/// Throws InputError, naming the node, if one has no exact spelling there. The model is then of no further use.
void to_opset(Model& model, const Options& options, std::int64_t opset, SimplifyReport& report);

/// Converts float32 weights and arithmetic, and with `interface` the model's inputs and outputs too.
/// Returns what stays float32. Constants that are no longer read are left for the caller to remove.
std::vector<SimplifyReport::KeptNode> to_float16(Model& model, const Options& options, bool interface);

}  // namespace slicewise::convert
