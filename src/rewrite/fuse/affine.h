// Constant scales and shifts: reading them from nodes, and planning to do them in other nodes' constants.
#pragma once

#include "rewrite/fuse/layer.h"

namespace slicewise::rewrite {

/// x*scale + shift
struct Affine {
  Factor scale = 1;
  Factor shift = 0;

  bool is_identity() const { return scale.is_all(1) && shift.is_all(0); }
};

struct AffineNode {
  ValueId data;
  Affine affine;
};

/// For an Add, Sub, Mul or Div with a constant, a Neg, or a BatchNormalization, that keeps the shape of its data.
std::optional<AffineNode> read_affine(Rewriter& rw, const Node& node);

/// Plans changes to the constants upstream after which the value, which has one reader, has `affine` applied.
bool plan_upstream(Rewriter& rw, ValueId id, const Affine& affine, Edits& edits);
/// Plans changes to the constants downstream after which every reader does `affine` to the value by itself.
bool plan_downstream(Rewriter& rw, ValueId id, const Affine& affine, Edits& edits);

}  // namespace slicewise::rewrite
