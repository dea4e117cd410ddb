// What `slicewise check` looks for.
#pragma once

#include "ir/graph.h"
#include "slicewise/check.h"

namespace slicewise {

CheckReport check(Model& model, const Options& options, const Profile& profile,
                  std::span<const std::string> independent);

}  // namespace slicewise
