// Options that would give a shorter or more exact result.
#pragma once

#include "report/report.h"

namespace slicewise::report {

/// Sentences that each name an option. They take no further inferred.
std::vector<std::string> hints_for(const Inferred& inferred, std::span<const Requirement> requirements);

}  // namespace slicewise::report
