// An axis cut into consecutive pieces.
#pragma once

#include "dim/algebra/terms.h"
#include "slicewise/window.h"

namespace slicewise {

using Windows = SmallVector<Window, 4>;

/// One piece of each length, in order.
inline Windows consecutive_windows(std::span<const Dim> lengths) {
  Windows pieces;
  Dim start = 0;
  for (const Dim length : lengths) {
    pieces.push_back({start, 1, length});
    start = start + length;
  }
  return pieces;
}

/// The lengths of ONNX's Split into `count` pieces: equal but for the last, which is negative if it cannot be done.
inline Dims onnx_split_lengths(Dim size, std::size_t count) {
  Dims lengths(count, ceil_div(size, count));
  lengths.back() = size - lengths.front() * (count - 1);
  return lengths;
}

/// onnxruntime reads these two ends as "to the end of the axis", whichever way the step goes.
inline bool is_onnxruntime_sentinel(Dim end) { return end == kInt64Max || end == kMaxSize; }

}  // namespace slicewise
