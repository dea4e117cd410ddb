// Nodes against their operators' signatures.
#pragma once

#include "infer/inferred.h"

namespace slicewise {

/// What makes the model invalid at every size. Without `inferred`, only the types that the file gives are followed.
std::vector<std::string> validate(const Model& model, const Inferred* inferred);

}  // namespace slicewise
