// Small constants that broadcast over a tensor, such as a scale for each channel, and arithmetic on them.
#pragma once

#include <functional>

#include "rewrite/engine/rewriter.h"

namespace slicewise::rewrite {

/// The values are doubles, so that only the last step rounds.
struct Factor {
  Integers dims;  ///< Aligned with the tensor's last axes.
  std::vector<double> values;

  Factor(double value = 0) : values{value} {}
  Factor(Integers sizes, std::vector<double> elements) : dims(std::move(sizes)), values(std::move(elements)) {}
  /// These values along one axis of a tensor of this rank.
  static Factor on_axis(std::vector<double> elements, std::size_t axis, std::size_t rank);

  bool is_scalar() const { return values.size() == 1; }
  bool is_all(double value) const;
  /// Every value is finite, and at most this far from 0.
  bool is_within(double limit) const;
  /// Whether the tensor keeps its shape when this is broadcast over it.
  bool fits(Shape shape) const;
  /// One value for each index of the axis, if it varies along no other.
  std::optional<std::vector<double>> along(Shape shape, std::size_t axis) const;
  /// The same value for each element, where the elements of `from` are seen with the shape `to`.
  std::optional<Factor> reshaped(Shape from, Shape to) const;
  /// The same where axis i moves to `targets[i]`.
  std::optional<Factor> moved(std::span<const std::int64_t> targets) const;
};

/// With broadcasting. Nothing if the result would have more elements than either operand.
std::optional<Factor> combine(const Factor& a, const Factor& b, const std::function<double(double, double)>& operation);

/// The types whose constants are computed with. Narrower ones would round too much, or overflow.
inline bool is_wide_float(DType dtype) { return dtype == DType::Float || dtype == DType::Double; }

/// Nothing unless the value is a float constant that is small beside a layer's weights.
std::optional<Factor> read_factor(Rewriter& rw, ValueId id);
/// The number, if the value is a float constant of one element.
std::optional<double> read_number(Rewriter& rw, ValueId id);
ValueId emit_factor(Rewriter& rw, const Factor& factor, DType dtype);
ValueId emit_vector(Rewriter& rw, std::vector<double> values, DType dtype);

}  // namespace slicewise::rewrite
