// Floats that stand for sizes. A float is followed only while rounding provably cannot change its floor or ceiling.
#pragma once

#include <vector>

#include "dim/algebra/terms.h"
#include "ir/dtype.h"

namespace slicewise {

enum class Rounding : std::uint8_t { Down, Up, TowardsZero };

/// `|value| <= limit` keeps some arithmetic exact.
struct ExactRange {
  Dim value;
  std::int64_t limit = 0;

  friend bool operator==(const ExactRange&, const ExactRange&) = default;
};
using ExactRanges = SmallVector<ExactRange, 2>;

class Real {
 public:
  /// Unknown.
  Real() = default;
  /// Rounds `number` to the type.
  Real(double number, DType dtype);
  static Real from_integer(Dim value, DType dtype);

  bool is_known() const { return constant_ || accuracy_ != Accuracy::Unknown; }
  std::optional<double> constant() const { return constant_; }
  /// The sizes for which what this says holds.
  const ExactRanges& ranges() const { return ranges_; }

  Real cast(DType dtype) const;
  /// Unknown where rounding may decide it.
  Dim to_integer(Rounding rounding) const;
  Real rounded(Rounding rounding) const;
  /// An integer with the sign of this, if that is certain.
  Dim sign() const;

  Real operator-() const;
  friend Real operator+(const Real& a, const Real& b);
  friend Real operator-(const Real& a, const Real& b) { return a + -b; }
  friend Real operator*(const Real& a, const Real& b);
  friend Real operator/(const Real& a, const Real& b);
  friend Real extreme(const Real& a, const Real& b, bool largest);

 private:
  enum class Accuracy : std::uint8_t {
    Unknown,
    Exact,     ///< It is numerator / denominator.
    Faithful,  ///< It is that where that is whole, and between the same whole numbers elsewhere.
    NotBelow,  ///< It has the same floor.
    NotAbove,  ///< It has the same ceiling.
  };

  static Real derive(const Real& a, const Real& b, Dim numerator, Dim denominator, Accuracy accuracy, int headroom = 1);
  Real scaled_by(double factor) const;
  bool is_exact() const { return accuracy_ == Accuracy::Exact; }

  std::optional<double> constant_;
  DType dtype_ = DType::Undefined;
  Accuracy accuracy_ = Accuracy::Unknown;
  int roundings_ = 0;
  Dim numerator_;
  Dim denominator_ = 1;  ///< Positive; a power of two if exact.
  ExactRanges ranges_;
};

}  // namespace slicewise
