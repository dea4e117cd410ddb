// Which floats must keep their last bit, because an index, a size or a branch depends on it.
#pragma once

#include "rewrite/engine/uses.h"

namespace slicewise::rewrite {

/// For each value, whether it reaches such a decision. That leaves out what has passed through a layer: runtimes
/// already round its sums in different ways, so no model can rely on its last bit.
std::vector<bool> find_deciding_values(const Model& model, Roots roots);

}  // namespace slicewise::rewrite
