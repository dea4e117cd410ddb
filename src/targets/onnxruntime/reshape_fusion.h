// The optimiser makes a Reshape's target constant if it is a Concat with one computed entry, by writing -1 there.
#pragma once

#include "ops/tensor.h"

namespace slicewise::target {

/// The entry of the target that would become -1, if that fails at some size: beside a dim of 0, -1 means nothing.
std::optional<std::size_t> entry_guessed_wrongly(Shape data, std::span<const Dim> target);

}  // namespace slicewise::target
