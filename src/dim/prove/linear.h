// Systems of linear constraints over the integers, solved by Fourier-Motzkin elimination with rounding.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace slicewise {

inline constexpr std::size_t kMaxVariables = 47;

/// `constant + sum of coefficients[i] * x[i]` is at least 0, or is 0.
struct Constraint {
  std::array<std::int32_t, kMaxVariables> coefficients{};
  bool is_equality = false;
  std::uint64_t variables = 0;  ///< A bit for each coefficient that is not 0.
  std::int64_t constant = 0;
};

using Point = std::array<double, kMaxVariables>;

enum class Feasibility : std::uint8_t {
  Impossible,  ///< Certain: no integers satisfy the system.
  Plausible,   ///< Not refuted. The point satisfies it, perhaps with fractions.
  GaveUp,
};

Feasibility solve(std::span<const Constraint> system, Point& point, std::int64_t& budget);
bool satisfies(const Point& point, const Constraint& constraint);

}  // namespace slicewise
