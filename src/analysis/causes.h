// Why something is unknown, in words.
#pragma once

#include "infer/inferred.h"

namespace slicewise {

/// A short fixed name, such as "unknown-operator".
std::string_view code_of(Reason reason);
std::string describe(const Inferred& inferred, Cause cause);
/// What the user can do about it.
std::string advise(const Inferred& inferred, Cause cause);

}  // namespace slicewise
