// Shell patterns.
#pragma once

#include <string_view>

namespace slicewise::platform {

/// Whether all of `name` matches `pattern`, with its *, ? and [sets].
bool matches_glob(std::string_view pattern, std::string_view name);

}  // namespace slicewise::platform
