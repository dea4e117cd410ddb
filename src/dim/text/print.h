// Dim text: of the ways to write an expression in Python, the shortest found.
#pragma once

#include <string>

#include "dim/algebra/terms.h"

namespace slicewise {

/// Conditions joined by "or".
std::string to_string(const Clause& clause);

/// Whether Python would read `name` as one variable in dim text.
bool is_identifier(std::string_view name);

}  // namespace slicewise
