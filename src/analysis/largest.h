// The maximum of many formulas, kept short.
#pragma once

#include "dim/algebra/terms.h"

namespace slicewise {

/// Without the terms that are proven no larger than others. 0 if there are none.
Dim largest(const std::vector<Dim>& terms);

}  // namespace slicewise
