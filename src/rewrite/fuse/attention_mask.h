// Masks for the Attention operator. It gives zeros for a row whose mask is all -inf or all the lowest float, where
// Softmax gives NaN and an even spread.
#pragma once

#include "rewrite/engine/rewriter.h"

namespace slicewise::rewrite {

/// One step from the scores towards the Softmax.
struct Masking {
  ValueId bias = kAbsent;       ///< It is added; or,
  ValueId condition = kAbsent;  ///< the scores stay where this is `keeps`, and are `fill` elsewhere.
  bool keeps = true;
  double fill = 0;
};

/// Drafts one mask with which Attention gives what Softmax gave after these steps, on scores of this shape.
/// With `zeroes_nan`, the original turned a row of NaN into zeros.
std::optional<ValueId> emit_attention_mask(Rewriter& rw, std::span<const Masking> steps, Shape scores, bool zeroes_nan);

}  // namespace slicewise::rewrite
