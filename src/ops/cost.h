// The multiply-adds of each operator that sums products.
#pragma once

#include "ops/op.h"

namespace slicewise {

/// 0 for a known operator without products. Nothing if the operator or its count is not known.
/// The node must have been inferred.
std::optional<Dim> multiply_adds(Op& op);

}  // namespace slicewise
