// The range of indices that are written in the model, however many they are.
#pragma once

#include "ops/op.h"

namespace slicewise::rules {

/// The extremes of input `i` if its elements are constants. With a `depth`, it holds tuples of that many coordinates,
/// and only one `coordinate` of each counts.
std::optional<Extremes> constant_extremes(Op& op, std::size_t i, std::size_t coordinate = 0, std::size_t depth = 1);

}  // namespace slicewise::rules
