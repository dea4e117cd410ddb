// When it loads a model, onnxruntime infers the branches that never run as well, and refuses the model if one fails.
// PyTorch writes such a branch for squeeze(dim). It also misjudges some Concats and pools. So what would show
// it such a failure must stay as hidden as it was.
#pragma once

#include "infer/inference.h"

namespace slicewise {

/// What a runtime must not learn about a tensor before it runs.
enum class Veil : std::uint8_t { None, Sizes, Rank };

using Veils = HashMap<ValueId, Veil>;

Veils find_veils(Inference& inference);

/// True only if onnxruntime works out the value's rank from the model as it was stored.
bool runtime_knows_rank(const Inference& inference, ValueId id);

}  // namespace slicewise
