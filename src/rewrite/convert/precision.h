// Decides which operands become float16.
#pragma once

#include "infer/inferred.h"
#include "slicewise/reports.h"

namespace slicewise::convert {

/// One input of a node, or one output of a graph, that holds float32.
struct FloatUse {
  ValueId* slot;
  Node* reader;  ///< Null for an output.
  bool wants_half;
};

struct PrecisionPlan {
  /// Values that their node, or the model's caller, is to give as float16. No constant is among them.
  HashSet<ValueId> halves;
  std::vector<FloatUse> uses;
  std::vector<SimplifyReport::KeptNode> kept;
};

PrecisionPlan plan_precision(Model& model, const Inferred& inferred, bool interface);

}  // namespace slicewise::convert
