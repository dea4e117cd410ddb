// The IR version that goes with an opset, and what it means for initializers.
#pragma once

#include "ir/graph.h"

namespace slicewise::convert {

/// Raises the IR version to 4, where initializers need not be listed as inputs.
void unlist_initializers(Model& model);
/// Raises the IR version as far as the opset demands.
void raise_ir_version(Model& model, std::int64_t opset);
/// Lowers it to that of the opset, if the model uses nothing but ONNX's own operators.
void lower_ir_version(Model& model, std::int64_t opset);

/// Makes a new value of the main graph, or of a subgraph of it, a constant.
void add_initializer(Model& model, ValueId id, const Literal& literal);

}  // namespace slicewise::convert
