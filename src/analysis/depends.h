// The slice of each input that a slice of a tensor reads.
#pragma once

#include "infer/inference.h"
#include "slicewise/dependence.h"

namespace slicewise {

/// `typed` is a tensor of the main graph, with or without a key. The inference learns nothing from it.
Dependence find_dependence(Inference& inference, std::string_view typed);

}  // namespace slicewise
