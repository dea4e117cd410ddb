// The window that a convolution or a pool slides along an axis.
#pragma once

#include "ops/op.h"

namespace slicewise::rules {

struct Sliding {
  Dim kernel;
  Dim stride;
  Dim dilation;
  Dim before;
  Dim after;

  Dim reach() const { return (kernel - 1) * dilation + 1; }
  /// How far the window can move.
  Dim slack(Dim size) const { return size + before + after - reach(); }
};

/// One for each spatial axis. Pads that the node chooses by itself are given as 0.
SmallVector<Sliding, 3> read_windows(Op& op, Shape kernel);

}  // namespace slicewise::rules
