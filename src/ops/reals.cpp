#include "ops/reals.h"

#include <bit>
#include <cmath>
#include <numeric>

namespace slicewise {
namespace {

// Fractions with larger denominators would be exact only for small sizes.
constexpr std::int64_t kLargestDenominator = 1024;
constexpr int kMostRoundings = 3;

int significand_bits(DType dtype) {
  switch (dtype) {
    case DType::Double: return 53;
    case DType::Float: return 24;
    case DType::Float16: return 11;
    default: return 8;
  }
}

// Narrower types round in ways that differ between runtimes, so only what they hold exactly is kept.
std::optional<double> round_to(double number, DType dtype) {
  if (dtype == DType::Double || !std::isfinite(number)) return number;
  if (dtype == DType::Float) {
    return std::abs(number) <= std::numeric_limits<float>::max() ? std::optional<double>(static_cast<float>(number))
                                                                 : std::nullopt;
  }
  int exponent = 0;
  const double scaled = std::ldexp(std::frexp(number, &exponent), significand_bits(dtype));
  return scaled == std::floor(scaled) && exponent > -14 && exponent <= 16 ? std::optional(number) : std::nullopt;
}

}  // namespace

Real::Real(double number, DType dtype) : constant_(round_to(number, dtype)), dtype_(dtype) {
  const double scaled = constant_.value_or(NAN) * kLargestDenominator;
  if (scaled != std::floor(scaled) || std::abs(scaled) > 0x1p53) return;
  const std::int64_t common = std::gcd(static_cast<std::int64_t>(scaled), kLargestDenominator);
  numerator_ = static_cast<std::int64_t>(scaled) / common;
  denominator_ = kLargestDenominator / common;
  accuracy_ = Accuracy::Exact;
}

Real Real::derive(const Real& a, const Real& b, Dim numerator, Dim denominator, Accuracy accuracy, int headroom) {
  if (numerator.is_unknown() || denominator.is_unknown()) return {};
  Real result;
  result.dtype_ = a.dtype_;
  result.accuracy_ = accuracy;
  result.roundings_ = a.roundings_ + b.roundings_ + int{accuracy != Accuracy::Exact};
  result.numerator_ = numerator;
  result.denominator_ = denominator;
  result.ranges_ = a.ranges_;
  for (const ExactRange& part : b.ranges_) push_unique(result.ranges_, part);
  const std::int64_t limit = (std::int64_t{1} << significand_bits(a.dtype_)) / headroom;
  if (range(numerator).within({-limit, limit})) return result;
  // Real sizes pass what 16 bits hold exactly.
  if (bits_of(a.dtype_) == 16 || numerator.is_constant()) return {};
  push_unique(result.ranges_, ExactRange{numerator, limit});
  return result;
}

Real Real::from_integer(Dim value, DType dtype) {
  if (const auto number = value.constant()) {
    return dtype == DType::Float ? Real(static_cast<float>(*number), dtype) : Real(static_cast<double>(*number), dtype);
  }
  const Real typed(0, dtype);
  return derive(typed, typed, value, 1, Accuracy::Exact);
}

Real Real::cast(DType dtype) const {
  if (constant_) return {*constant_, dtype};
  if (dtype == dtype_ || !is_known()) return *this;
  if (!is_exact() && significand_bits(dtype) < significand_bits(dtype_)) return {};
  return derive(Real(0, dtype), *this, numerator_, denominator_, accuracy_);
}

Dim Real::to_integer(Rounding rounding) const {
  if (constant_) {
    if (!(std::abs(*constant_) < 0x1p63)) return Dim::unknown();
    const bool up = rounding == Rounding::Up || (rounding == Rounding::TowardsZero && *constant_ < 0);
    return static_cast<std::int64_t>(up ? std::ceil(*constant_) : std::floor(*constant_));
  }
  const Dim down = accuracy_ == Accuracy::Unknown || accuracy_ == Accuracy::NotAbove
                       ? Dim::unknown()
                       : floor_div(numerator_, denominator_);
  if (rounding == Rounding::Down || (rounding == Rounding::TowardsZero && proves(at_least(numerator_, 0)))) return down;
  const Dim up = accuracy_ == Accuracy::Unknown || accuracy_ == Accuracy::NotBelow ? Dim::unknown()
                                                                                   : ceil_div(numerator_, denominator_);
  return rounding == Rounding::Up ? up : max(down, min(up, 0));
}

Real Real::rounded(Rounding rounding) const {
  if (constant_) return {rounding == Rounding::Up ? std::ceil(*constant_) : std::floor(*constant_), dtype_};
  Real whole = *this;
  whole.numerator_ = to_integer(rounding);
  whole.denominator_ = 1;
  whole.accuracy_ = Accuracy::Exact;
  whole.roundings_ = 0;
  return whole.numerator_.is_unknown() ? Real() : whole;
}

Dim Real::sign() const {
  if (constant_) return std::isnan(*constant_) ? Dim::unknown() : int{*constant_ > 0} - int{*constant_ < 0};
  return is_exact() || accuracy_ == Accuracy::Faithful ? numerator_ : Dim::unknown();
}

Real Real::operator-() const {
  if (constant_) return {-*constant_, dtype_};
  Real negated = *this;
  negated.numerator_ = -numerator_;
  if (accuracy_ == Accuracy::NotBelow) negated.accuracy_ = Accuracy::NotAbove;
  if (accuracy_ == Accuracy::NotAbove) negated.accuracy_ = Accuracy::NotBelow;
  return negated;
}

Real operator+(const Real& a, const Real& b) {
  using Accuracy = Real::Accuracy;
  if (a.constant_ && b.constant_) return {*a.constant_ + *b.constant_, a.dtype_};
  if (a.is_exact() && b.is_exact()) {
    const Dim common = max(a.denominator_, b.denominator_);
    const auto share = [&](const Real& x) { return x.numerator_ * floor_div(common, x.denominator_); };
    return Real::derive(a, b, share(a) + share(b), common, Accuracy::Exact);
  }
  // Adding a whole number rounds again, but by far less than the distance to the next whole number.
  const Real& inexact = a.is_exact() ? b : a;
  const Real& whole = a.is_exact() ? a : b;
  if (inexact.accuracy_ != Accuracy::Faithful || !whole.is_exact() || whole.denominator_ != 1) return {};
  if (inexact.roundings_ >= kMostRoundings) return {};
  const Dim numerator = inexact.numerator_ + whole.numerator_ * inexact.denominator_;
  return Real::derive(a, b, numerator, inexact.denominator_, Accuracy::Faithful, kMostRoundings + 1);
}

// A factor such as 0.7 is the float nearest to a simple fraction. The product is then right wherever it is whole,
// provided that the factor's error is under half a unit in the last place; else it may fall short on one side.
Real Real::scaled_by(double factor) const {
  if (!is_exact() || bits_of(dtype_) == 16 || !(std::abs(factor) < kLargestDenominator)) return {};
  for (std::int64_t denominator = 3; denominator <= kLargestDenominator; ++denominator) {
    const double numerator = std::round(factor * static_cast<double>(denominator));
    if (numerator == 0 || round_to(numerator / static_cast<double>(denominator), dtype_) != factor) continue;
    const double error = std::fma(factor, static_cast<double>(denominator), -numerator) / numerator;
    const Dim top = numerator_ * static_cast<std::int64_t>(numerator);
    Accuracy accuracy = Accuracy::Faithful;
    if (std::abs(error) >= std::ldexp(1, -significand_bits(dtype_) - 1)) {
      if (!proves(at_least(top, 0))) return {};
      accuracy = error > 0 ? Accuracy::NotBelow : Accuracy::NotAbove;
    }
    return derive(*this, *this, top, denominator_ * denominator, accuracy, kMostRoundings + 1);
  }
  return {};
}

Real operator*(const Real& a, const Real& b) {
  if (a.constant_ && b.constant_) return {*a.constant_ * *b.constant_, a.dtype_};
  if (a.constant_ == 1.0 || b.constant_ == 1.0) return a.constant_ ? b : a;
  if (a.is_exact() && b.is_exact()) {
    return Real::derive(a, b, a.numerator_ * b.numerator_, a.denominator_ * b.denominator_, Real::Accuracy::Exact);
  }
  if (a.constant_ && !a.is_exact()) return b.scaled_by(*a.constant_);
  return b.constant_ && !b.is_exact() ? a.scaled_by(*b.constant_) : Real();
}

Real operator/(const Real& a, const Real& b) {
  if (a.constant_ && b.constant_) return *b.constant_ == 0 ? Real() : Real(*a.constant_ / *b.constant_, a.dtype_);
  if (!a.is_exact() || !b.is_exact()) return {};
  if (proves(less(b.numerator_, 0))) return -a / -b;
  if (!proves(greater(b.numerator_, 0))) return {};
  const Dim denominator = a.denominator_ * b.numerator_;
  const bool stays_exact =
      denominator.is_constant() && std::has_single_bit(static_cast<std::uint64_t>(denominator.offset()));
  const Dim numerator = a.numerator_ * b.denominator_;
  if (stays_exact) return Real::derive(a, b, numerator, denominator, Real::Accuracy::Exact);
  return Real::derive(a, b, numerator, denominator, Real::Accuracy::Faithful, kMostRoundings + 1);
}

Real extreme(const Real& a, const Real& b, bool largest) {
  if (a.constant_ && b.constant_) {
    if (std::isnan(*a.constant_) || std::isnan(*b.constant_)) return {};
    return (*a.constant_ > *b.constant_) == largest ? a : b;
  }
  if (!a.is_exact() || !b.is_exact()) return {};
  const Dim common = max(a.denominator_, b.denominator_);
  const auto share = [&](const Real& x) { return x.numerator_ * floor_div(common, x.denominator_); };
  return Real::derive(a, b, detail::extreme(share(a), share(b), largest), common, Real::Accuracy::Exact);
}

}  // namespace slicewise
