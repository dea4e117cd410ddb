// Adds up what the nodes cost.
#pragma once

#include "infer/inference.h"
#include "slicewise/cost.h"

namespace slicewise {

CostReport find_cost(Inference& inference);

/// Throws InputError unless exactly one symbol is free, and ModelError if something is uncounted.
CostReport::Fit find_fit(const Inferred& inferred, const CostReport& cost, std::int64_t bytes);

}  // namespace slicewise
