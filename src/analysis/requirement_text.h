// Requirements as people read them: all that is asked of one quantity stands on one line.
#pragma once

#include <string>
#include <vector>

#include "analysis/requirements.h"
#include "slicewise/facts.h"

namespace slicewise {

/// Lines that together hold exactly where the demands do.
std::vector<Requirement> write_requirements(const Model& model, std::span<const Demand> demands);

}  // namespace slicewise
