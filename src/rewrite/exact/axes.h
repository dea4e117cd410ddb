// Where a chain of Reshapes and Transposes moves the elements, as one permutation of the finest axes that it needs.
#pragma once

#include "ops/tensor.h"

namespace slicewise::rewrite {

class AxisOrder {
 public:
  /// A run of the source's elements in row-major order.
  struct Run {
    Dim size;
    Dim stride;
  };
  using Runs = SmallVector<Run>;

  explicit AxisOrder(Shape source);

  /// Sees the elements with this shape, and transposes that. False if no permutation of axes can say it.
  bool transpose(Shape shape, std::span<const std::int64_t> order);
  /// In the result's order, with neighbours that never part joined.
  const Runs& runs() const { return runs_; }
  /// The sizes of the runs in the source's order, and the permutation that gives the result's.
  std::pair<Dims, Integers> as_transpose() const;
  /// The permutation that does it all on this shape of the source, if there is one. Axes of size 1 are left out.
  std::optional<Integers> on_source(Shape source) const;
  /// The same on this shape of the result: its axes in the source's order.
  std::optional<Integers> on_result(Shape result) const;

 private:
  std::optional<SmallVector<Runs>> grouped(Shape shape) const;
  void join_neighbours();

  Runs runs_;
};

}  // namespace slicewise::rewrite
