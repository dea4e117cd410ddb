#include "ops/values.h"

namespace slicewise {

Integers strides_of(Shape shape) {
  Integers strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis > 1; --axis)
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1].offset();
  return strides;
}

Elements read_strided(const Tensor& source, Shape shape, std::span<const std::int64_t> strides, std::int64_t offset) {
  Elements result;
  if (contains(shape, Dim(0))) return result;
  Integers index(shape.size(), 0);
  while (true) {
    // An index can be out of range only where the facts are contradictory but not yet seen to be.
    const auto place = static_cast<std::size_t>(offset);
    result.push_back(place < source.value_count() ? source.element(place) : Element());
    // Steps to the next index, as an odometer does.
    std::size_t axis = shape.size();
    for (; axis > 0 && index[axis - 1] == shape[axis - 1].offset() - 1; --axis) {
      offset -= index[axis - 1] * strides[axis - 1];
      index[axis - 1] = 0;
    }
    if (axis == 0) return result;
    ++index[axis - 1];
    offset += strides[axis - 1];
  }
}

Elements broadcast_values(const Tensor& tensor, Shape shape) {
  Integers strides = strides_of(tensor.shape);
  for (std::size_t axis = 0; axis < strides.size(); ++axis) strides[axis] *= std::int64_t{tensor.shape[axis] != 1};
  strides.insert(strides.begin(), shape.size() - strides.size(), 0);
  return read_strided(tensor, shape, strides);
}

void set_windows(Op& op, std::size_t i, std::span<const Window> windows) {
  Dims shape;
  for (const Window& window : windows) shape.push_back(window.count);
  op.set(i, shape);
  const Tensor& data = op.input(0);
  if (!data.has_values || !op.small_output(i)) return;
  if (contains(shape, Dim(0))) return op.set_values(i, {});
  Integers strides = strides_of(data.shape);
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < windows.size(); ++axis) {
    const auto [start, step, count] = windows[axis];
    if (!start.is_constant() || !step.is_constant()) return;
    offset += start.offset() * strides[axis];
    strides[axis] *= count == 1 ? 0 : step.offset();
  }
  op.set_elements(i, read_strided(data, shape, strides, offset));
}

AxisSplit::AxisSplit(Shape shape, std::size_t axis)
    : outer(static_cast<std::size_t>(product(shape.first(axis)).offset())),
      length(static_cast<std::size_t>(shape[axis].offset())),
      inner(static_cast<std::size_t>(product(shape.subspan(axis + 1)).offset())) {}

Dims concatenate(std::initializer_list<Shape> parts) {
  Dims joined;
  for (const Shape part : parts) joined.append(part);
  return joined;
}

Clause empty_or(Shape shape, std::initializer_list<Condition> otherwise) {
  Clause clause(otherwise);
  for (const Dim dim : shape) {
    if (range(dim).low < 1) push_unique(clause, at_most(dim, 0));
  }
  return clause;
}

}  // namespace slicewise
