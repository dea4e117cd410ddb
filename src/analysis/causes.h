// Why something is unknown, in words.
#pragma once

#include "infer/inferred.h"
#include "slicewise/facts.h"

namespace slicewise {

Unknown unknown_of(const Inferred& inferred, Cause cause);

}  // namespace slicewise
