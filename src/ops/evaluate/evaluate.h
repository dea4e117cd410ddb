// Computes a node whose operands are all constants. docs/folding.md has the rules and the bounds.
#pragma once

#include "ops/op.h"

namespace slicewise::evaluate {

/// Thrown for a node that has no one result, or whose result costs too much. The reason is in words for users.
struct Declined {
  std::string_view why;
};

/// What all evaluations in one model have used.
struct Spending {
  std::int64_t work = 0;   ///< Elements visited and products summed, less what stored operands allow.
  std::size_t memory = 0;  ///< Bytes of results that are held.
  /// For each result that is put off, how many recipes run when it is read.
  HashMap<const Literal*, int> recipes;
};

using Literals = SmallVector<const Literal*>;

bool has_kernel(const Node& node);

/// The results of a node that has been inferred. `operands` has a null for each that is left out. `on_rounding` is
/// called if runtimes may differ in a result's last bits, and throws Declined to refuse that.
/// The results live in `arena`, which must be the model's.
Literals run(Op& op, const Literals& operands, Arena& arena, Spending& spending,
             const std::function<void()>& on_rounding);

}  // namespace slicewise::evaluate
