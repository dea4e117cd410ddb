// Shapes of plain numbers, as they are typed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace slicewise::cli {

/// Reads "image:1,3,64,64", "1x3x64x64" or "[1, 3, 64, 64]". The name is empty if there is none. Throws InputError.
std::pair<std::string, std::vector<std::int64_t>> read_sized_shape(const std::string& typed);

}  // namespace slicewise::cli
