// Where an option would give a shorter or more exact result. Nothing is inferred again to find out.
#pragma once

#include "infer/inferred.h"
#include "slicewise/reports.h"

namespace slicewise {

std::vector<Overview::FormulaName> find_formula_names(const Inferred& inferred);
/// False if the caller has already said which dims may be empty.
bool is_shorter_if_non_empty(const Inferred& inferred, std::span<const Requirement> requirements);

}  // namespace slicewise
