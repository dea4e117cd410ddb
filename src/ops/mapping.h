// Which elements of its inputs a node reads for each element of its outputs.
//
// As in an einsum, axes that run together share a label. The result can be computed for any part of a labelled axis
// by itself. An input's axis without a label is read whole, and an output's is computed whole.
#pragma once

#include "ops/op.h"
#include "slice/pieces.h"

namespace slicewise {

using Label = int;
inline constexpr Label kNoLabel = -1;

/// Index i of a label reads the indices from `(i*stride + low)//divisor` to `(i*stride + high)//divisor` that exist.
struct Link {
  Dim low = 0;
  Dim high = 0;
  Dim stride = 1;
  Dim divisor = 1;

  static Link shifted(Dim offset, Dim step = 1) { return {offset, offset, step}; }
  Dim first(Dim i) const { return floor_div(i * stride + low, divisor); }
  Dim last(Dim i) const { return floor_div(i * stride + high, divisor); }
};

struct AxisUse {
  Label label = kNoLabel;
  bool broadcasts = false;  ///< It may have size 1 instead.
  std::optional<Link>
      link{};  ///< Absent where index i reads just index i. An output's index i is `first(i)` of its label.
};

using AxisUses = SmallVector<AxisUse, 4>;

/// What an operand does when the node is given one more axis.
enum class Joins : std::uint8_t { Never, Always, IfItVaries };

struct OperandUse {
  /// Aligned with its last axes. There may be more than it has, if it broadcasts, and none, if it is read whole.
  AxisUses axes;
  Joins joins = Joins::Never;
};

/// Where the operator could take one more axis, and treat each index of it alone.
enum class SpareAxis : std::uint8_t { None, First, Last };

struct Mapping {
  SmallVector<OperandUse, 3> inputs;
  SmallVector<AxisUses, 1> outputs;
  /// The input that only spells the result's shape.
  std::optional<std::size_t> size_operand;
  SpareAxis spare_axis = SpareAxis::None;
  /// What the attribute "axis" names.
  std::optional<std::size_t> axis;

  /// Whether each index of the label stands alone: in every output, and at the same index of the inputs.
  bool is_plain(Label label) const;
};

/// Nothing if it is not known, and for the operators that only change the shape: see `axis_groups`.
/// The node must have been inferred.
std::optional<Mapping> find_mapping(Op& op);

/// The place of the label among the axes.
std::optional<std::size_t> find_label(std::span<const AxisUse> axes, Label label);

/// Axes of two shapes of one tensor that hold the same elements, as the half-open ranges of each.
struct AxisGroup {
  std::size_t from_begin;
  std::size_t from_end;
  std::size_t to_begin;
  std::size_t to_end;
};

/// The finest such groups that can be proven. Axes of size 1 belong to none, unless they lie inside one.
SmallVector<AxisGroup> axis_groups(Shape from, Shape to);

/// Where the items of a batch lie in a tensor: an index of the axis is `(outer*items + item)*inner + rest`.
struct BatchPlace {
  std::size_t axis = 0;
  Dim inner = 1;

  /// The distance between items in row-major order, which a Reshape keeps.
  Dim stride(Shape shape) const { return inner * product(shape.subspan(axis + 1)); }
};

/// The place on this axis where `items` items lie `stride` apart, if there is one.
std::optional<BatchPlace> place_on_axis(Shape shape, std::size_t axis, Dim stride, Dim items);

}  // namespace slicewise
