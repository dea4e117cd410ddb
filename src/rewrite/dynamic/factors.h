// Remembers which axes a Reshape merged, and in what order, so that a later one can part them again.
#pragma once

#include "ops/op.h"

namespace slicewise::rewrite {

/// A size as it is with the free dims, and the number that it was.
struct SizeFactor {
  Dim size;
  std::int64_t old;

  bool operator==(const SizeFactor&) const = default;
};

using SizeFactors = std::vector<SizeFactor>;

class FactorOrder {
 public:
  /// The sizes of the axes that were `targets`, when they hold the elements of `axes`. Nothing if a free size would be
  /// cut, since either piece could be the one that grows. All the old numbers are positive.
  std::optional<Dims> regroup(const SizeFactors& axes, Shape targets);

 private:
  SizeFactors factors_of(const SizeFactors& axes) const;
  void remember(Dim size, const SizeFactors& factors);

  HashMap<Dim, SizeFactors> merged_;  // A size that was merged in two orders has only itself.
};

}  // namespace slicewise::rewrite
