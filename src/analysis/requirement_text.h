// Requirements as people read them: all that is asked of one quantity stands on one line.
#pragma once

#include <string>
#include <vector>

#include "analysis/requirements.h"

namespace slicewise {

struct RequirementLine {
  std::string condition;           ///< One Python expression.
  std::vector<const Node*> nodes;  ///< Those that ask for it.
};

/// Lines that together hold exactly where the demands do.
std::vector<RequirementLine> write_requirements(std::span<const Demand> demands);

}  // namespace slicewise
