// Nodes against their operators' signatures.
#pragma once

#include "infer/inference.h"

namespace slicewise::report {

/// What makes the model invalid at every size. Without an inference, only the types that the file gives are followed.
std::vector<std::string> validate(const Model& model, const Inference* inference);

}  // namespace slicewise::report
