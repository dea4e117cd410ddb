// A part of a model: between chosen tensors, and down to slices of its outputs.
#pragma once

#include "rewrite/engine/rewriter.h"
#include "slicewise/transform_options.h"

namespace slicewise::rewrite {

/// Afterwards `options` holds only the overrides that still apply.
TransformReport extract(Model& model, Options& options, const ExtractOptions& choices);

/// The rewrite that moves a Slice or a Gather upstream, where that saves products.
std::size_t move_slices_upstream(Rewriter& rw, const Graph& graph);

}  // namespace slicewise::rewrite
