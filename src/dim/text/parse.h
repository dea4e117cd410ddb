// Reads dim text: a Python integer expression.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "slicewise/dim.h"

namespace slicewise {

/// Gives the value of a name, or throws InputError.
using NameResolver = std::function<Dim(std::string_view name)>;

/// Comparisons, `and`, `or` and `not` give 1 or 0. Throws InputError.
Dim parse_dim(std::string_view source, const NameResolver& resolve);

/// The names in dim text, as views of it. Throws InputError.
std::vector<std::string_view> names_in(std::string_view source);

}  // namespace slicewise
