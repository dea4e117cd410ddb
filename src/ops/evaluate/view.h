// A tensor's elements in another order: what Transpose, Slice, Expand and broadcasting have in common.
#pragma once

#include "ops/evaluate/elements.h"
#include "ops/tensor.h"

namespace slicewise::evaluate {

using Sizes = std::span<const std::int64_t>;

std::int64_t volume(Sizes sizes);
/// Row-major, in elements.
Integers strides_of(Sizes sizes);
/// The strides that repeat a tensor of shape `from` to fill `to`.
Integers broadcast_strides(Sizes from, Sizes to);

/// Counts through the indices of a shape in row-major order, and keeps their product with some strides.
class Odometer {
 public:
  Odometer(Sizes sizes, Sizes strides) : sizes_(sizes), strides_(strides), index_(sizes.size(), 0) {}

  std::int64_t operator[](std::size_t axis) const { return index_[axis]; }
  std::int64_t offset() const { return offset_; }
  void advance() {
    for (std::size_t axis = sizes_.size(); axis-- > 0;) {
      offset_ += strides_[axis];
      if (++index_[axis] < sizes_[axis]) return;
      offset_ -= strides_[axis] * sizes_[axis];
      index_[axis] = 0;
    }
  }

 private:
  Integers sizes_;
  Integers strides_;
  Integers index_;
  std::int64_t offset_ = 0;
};

/// The element at an index is the source's at `offset + index . strides`.
struct View {
  const Literal* source = nullptr;
  Integers sizes;
  Integers strides;
  std::int64_t offset = 0;

  static View whole(const Literal& source) { return {&source, source.dims, strides_of(source.dims)}; }
  static View broadcast(const Literal& source, Sizes to) { return {&source, to, broadcast_strides(source.dims, to)}; }
  View permuted(Sizes order) const;

  /// Fills `out` with the elements from number `first` on. It holds only a few megabytes of the source at a time.
  void read(Weights& weights, std::int64_t first, std::span<char> out) const;
  /// The bytes that are best read at once.
  std::size_t granule() const;
};

}  // namespace slicewise::evaluate
