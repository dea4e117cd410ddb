// The types and shapes that a model's file stores, against those that are inferred.
#pragma once

#include "dim/algebra/context.h"
#include "infer/inference.h"
#include "slicewise/check.h"

namespace slicewise {

/// Adds a fault for each one that is false at some sizes that meet `constraints`, which are written over `symbols`.
void check_stored_shapes(Inference& inference, Symbols& symbols, std::span<const Clause> constraints,
                         std::vector<Fault>& faults);

}  // namespace slicewise
