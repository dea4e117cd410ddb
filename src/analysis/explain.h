// Why a tensor has its shape: for each dim, the nodes that computed it.
#pragma once

#include "infer/inferred.h"
#include "slicewise/reports.h"

namespace slicewise {

Explanation explain(const Inferred& inferred, ValueId id);

}  // namespace slicewise
