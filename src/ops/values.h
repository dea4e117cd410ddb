// Moving the elements of small tensors.
#pragma once

#include "ops/op.h"
#include "slicewise/window.h"

namespace slicewise {

/// The row-major strides of a constant shape.
Integers strides_of(Shape shape);

/// The elements at `offset + index . strides`, for each index of the constant `shape` in order.
Elements read_strided(const Tensor& source, Shape shape, std::span<const std::int64_t> strides,
                      std::int64_t offset = 0);

/// The elements of `tensor`, repeated to fill `shape`.
Elements broadcast_values(const Tensor& tensor, Shape shape);

/// Sets output `i` to the part of input 0 that one window for each axis picks.
void set_windows(Op& op, std::size_t i, std::span<const Window> windows);

/// A constant shape seen as [outer, shape[axis], inner].
struct AxisSplit {
  AxisSplit(Shape shape, std::size_t axis);
  std::size_t outer;
  std::size_t length;
  std::size_t inner;
};

/// The shapes, end to end.
Dims concatenate(std::initializer_list<Shape> parts);

/// Holds if the tensor is empty; append what must hold otherwise.
Clause empty_or(Shape shape, std::initializer_list<Condition> otherwise);

}  // namespace slicewise
