// Searching for sizes that meet conditions, or that break them.
#pragma once

#include "dim/algebra/context.h"

namespace slicewise {

/// False only if the sizes make every condition false; a symbol without a size decides nothing.
bool may_hold(const Clause& clause, const Sizes& sizes);

/// Sizes near `start` that meet every clause, nearest first: the best one on each side, where one size alone must move.
std::vector<Sizes> nearest_sizes(std::span<const Clause> clauses, const Sizes& start);

/// A range for each of some symbols, with a size inside it.
struct Box {
  Sizes least;
  Sizes usual;
  Sizes most;
};

/// Neither proven nor violated is undecided.
struct BoxVerdict {
  bool proven = false;
  std::optional<Sizes> violation{};
};

/// Whether the clause holds at all sizes in the box that meet `assumed`, whatever the other symbols are.
BoxVerdict decide_in_box(Context& context, const Clause& clause, std::span<const Clause> assumed, const Box& box);

}  // namespace slicewise
