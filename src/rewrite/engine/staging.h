// Steps that the transforms of a whole model share.
#pragma once

#include "infer/inference.h"

namespace slicewise::rewrite {

/// Nodes other than Constant, in subgraphs and functions too.
std::size_t count_computing_nodes(const Model& model);

/// Writes into the model what the overrides say of its inputs, as saving it would, and takes them out of `options`.
void absorb_overrides(Model& model, Options& options);

/// Simplifies with exact rewrites.
void tidy_exactly(Model& model, const Options& options);

/// The same, and also inlines functions and raises an opset that is too old for a Builder.
void prepare_for_building(Model& model, const Options& options);

/// The output's old shape would be false.
void forget_shape(Model& model, Port& port);

}  // namespace slicewise::rewrite
