// The window of each input that one element of a tensor reads.
#pragma once

#include "infer/inference.h"
#include "slicewise/dependence.h"

namespace slicewise {

/// By input. An axis has none if some node reads all of it, or if it just runs with one of the tensor's.
std::map<ValueId, std::vector<ReceptiveField>> find_receptive_fields(Inference& inference, ValueId tensor);

}  // namespace slicewise
