// Puts what was inferred into the model, as the types to write.
#pragma once

#include "infer/inferred.h"

namespace slicewise {

/// What a runtime must not learn about a tensor before it runs.
enum class Hidden : std::uint8_t {
  Nothing,
  Names,  ///< That its first open dim is the same as another tensor's.
  Sizes,  ///< Beyond those that the model declares.
  Rank,   ///< Unless the model declares it.
  Shape,  ///< Even if the model declares it.
};

using HiddenShapes = HashMap<ValueId, Hidden>;

/// The annotations live in the model's arena, so they outlast the inference.
void annotate(Model& model, const Inferred& inferred, const HiddenShapes& hidden);

}  // namespace slicewise
