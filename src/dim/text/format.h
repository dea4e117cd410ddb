// Lets dims and shapes stand in format strings.
#pragma once

#include "dim/algebra/terms.h"
#include "support/text.h"

template <>
struct fmt::formatter<slicewise::Dim> : formatter<std::string> {
  auto format(slicewise::Dim dim, format_context& context) const {
    return formatter<std::string>::format(slicewise::to_string(dim), context);
  }
};

template <>
struct fmt::formatter<std::span<const slicewise::Dim>> : formatter<std::string> {
  auto format(std::span<const slicewise::Dim> shape, format_context& context) const {
    return formatter<std::string>::format(slicewise::to_string(shape), context);
  }
};

template <>
struct fmt::formatter<slicewise::Dims> : formatter<std::span<const slicewise::Dim>> {};
