// Sums and constant quotients of one symbol repeat with a period. So one period, tried in full, is a proof.
#pragma once

#include <optional>
#include <vector>

#include "dim/algebra/terms.h"

namespace slicewise {

/// A formula with fewer divisions that equals `dim` at every integer, if one is found.
std::optional<Dim> collapse_divisions(Dim dim);

/// `count` remainders of `symbol % period` in a row, from `first`. They may wrap around to 0.
struct RemainderRun {
  Dim symbol;
  std::int64_t period = 1;
  std::int64_t first = 0;
  std::int64_t count = 0;

  Condition condition() const { return less(floor_mod(symbol - first, period), count); }
};

/// Whether the condition depends only on a remainder of one symbol.
bool tests_remainder(const Condition& condition);

/// The remainders at which all the conditions hold, if they are one run that leaves some out.
std::optional<RemainderRun> remainders_where(std::span<const Condition> conditions);

}  // namespace slicewise
