// What Slice and Split pick, for their rules and for whoever rewrites or shows them.
#pragma once

#include "ops/op.h"
#include "slice/pieces.h"

namespace slicewise::rules {

struct AxisBounds {
  std::size_t axis = 0;
  Dim start;
  Dim end;
  Dim step = 1;
};

/// A Slice's operands, in any opset.
SmallVector<AxisBounds, 4> slice_bounds(Op& op);
/// One window for each axis of the input.
Windows slice_windows(Op& op);
/// The axis that a Split cuts, and one window for each output.
std::pair<std::size_t, Windows> split_windows(Op& op);
/// How much a Pad adds before and after each axis.
SmallVector<std::pair<Dim, Dim>> pad_amounts(Op& op);
Windows whole_windows(Shape shape);

}  // namespace slicewise::rules
