// A list of dims as people type it.
#pragma once

#include "support/text.h"

namespace slicewise {

/// The dims of "1,3,h", "[1, 3, h]", "(3,)", "1x3x224", "1X3X224" or the same with multiplication signs.
std::vector<std::string_view> split_dims(std::string_view source);

}  // namespace slicewise
