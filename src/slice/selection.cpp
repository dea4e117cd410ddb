// Questions about a slice on a shape.
#include "slice/bounds.h"
#include "slice/resolve.h"

namespace slicewise {
namespace {

Clause when_empty(const Selection& selection) {
  Clause empty;
  for (const auto& axis : selection.axes) empty.push_back(at_most(axis.size, 0));
  return empty;
}

// An empty result picks nothing, so what is said of its elements holds.
bool holds_unless_empty(const Selection& selection, std::initializer_list<Condition> any) {
  if (proves_any(any)) return true;
  Clause claim = when_empty(selection);
  claim.insert(claim.end(), any.begin(), any.end());
  return proves_any(claim);
}

void require_same_input(const Selection& a, const Selection& b) {
  if (a.input_shape != b.input_shape)
    fail("the slices are of different shapes: {} and {}", Dims(a.input_shape), Dims(b.input_shape));
}

SliceItem item_for(const Selection& selection, std::size_t axis, bool is_kept) {
  const Cut cut{axis, selection.input_shape[axis], selection.windows[axis]};
  if (!is_kept) return SliceItem::index(index_of(cut, selection.hints));
  const Bounds bounds = python_bounds(cut, selection.hints);
  return SliceItem::range(bounds.start, bounds.stop, bounds.step);
}

}  // namespace

Dims row_major_strides(std::span<const Dim> shape) {
  Dims strides;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) strides.push_back(product(shape.subspan(axis + 1)));
  return strides;
}

std::vector<Dim> Selection::shape() const {
  std::vector<Dim> sizes(axes.size());
  std::ranges::transform(axes, sizes.begin(), &Axis::size);
  return sizes;
}

Selection::View Selection::view(std::span<const Dim> strides) const {
  if (strides.size() != windows.size())
    fail("strides has {} entries, but the shape has rank {}", strides.size(), windows.size());
  View result;
  for (std::size_t axis = 0; axis < windows.size(); ++axis) {
    const Window& window = windows[axis];
    result.offset = result.offset + (window.count == 0 ? 0 : window.start * strides[axis]);
  }
  for (const auto [source, size] : axes) {
    const auto axis = static_cast<std::size_t>(source);
    result.strides.push_back(source < 0 ? 0 : windows[axis].step * strides[axis]);
  }
  return result;
}

std::vector<Dim> Selection::pick(std::span<const Dim> values) const {
  if (product(input_shape) != values.size())
    fail("there are {} values, but the shape is {}", values.size(), Dims(input_shape));
  const View places = view(row_major_strides(input_shape));
  std::vector<Dim> picked{places.offset};
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (!axes[axis].size.is_constant()) fail("the number of values picked, {}, is not a number", axes[axis].size);
    std::vector<Dim> next;
    for (const Dim place : picked) {
      for (std::int64_t i = 0; i < axes[axis].size.offset(); ++i) next.push_back(place + places.strides[axis] * i);
    }
    picked = std::move(next);
  }
  for (Dim& place : picked) {
    if (!place.is_constant()) fail("the position {} is not a number", place);
    place = values[static_cast<std::size_t>(place.offset())];
  }
  return picked;
}

Selection Selection::then(const Slice& next) const {
  const Selection inner = next.on(shape());
  Selection composed = *this;
  composed.axes.clear();
  for (const Condition& condition : inner.conditions) push_unique(composed.conditions, condition);
  for (const Dim hint : inner.hints) push_unique(composed.hints, hint);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].source < 0) continue;
    Window& window = composed.windows[static_cast<std::size_t>(axes[i].source)];
    window = window.then(inner.windows[i]);
    if (window.start.is_unknown() || window.step.is_unknown())
      fail("the composed slice of axis {} overflows 64 bits", axes[i].source);
  }
  for (const auto [source, size] : inner.axes)
    composed.axes.push_back({source < 0 ? -1 : axes[static_cast<std::size_t>(source)].source, size});
  return composed;
}

bool Selection::is_identity() const { return equals(Slice().on(input_shape)); }

bool Selection::is_empty() const { return proves_any(when_empty(*this)); }

bool Selection::equals(const Selection& other) const {
  require_same_input(*this, other);
  if (!std::ranges::equal(axes, other.axes, proves_equal, &Axis::size, &Axis::size)) return false;
  for (std::size_t axis = 0; axis < windows.size(); ++axis) {
    const Window& a = windows[axis];
    const Window& b = other.windows[axis];
    if (!holds_unless_empty(*this, {equal(a.start, b.start)})) return false;
    if (!holds_unless_empty(*this, {at_most(a.count, 1), equal(a.step, b.step)})) return false;
  }
  return std::ranges::equal(axes, other.axes, [&](const Axis& a, const Axis& b) {
    return a.source == b.source || holds_unless_empty(*this, {equal(a.size, 1)});
  });
}

bool Selection::is_disjoint(const Selection& other) const {
  require_same_input(*this, other);
  Clause either_empty = when_empty(*this);
  either_empty.append(when_empty(other));
  return proves_any(either_empty) || !std::ranges::equal(windows, other.windows, std::not_fn(are_disjoint));
}

Slice Selection::to_slice() const {
  Slice slice;
  slice.conditions_ = conditions;
  std::size_t next = 0;
  const auto drop_until = [&](std::size_t end) {
    for (; next < end; ++next) slice.items_.push_back(item_for(*this, next, /*is_kept=*/false));
  };
  for (const auto [source, size] : axes) {
    if (source < 0) {
      slice.items_.push_back(
          {.kind = SliceItem::Kind::NewAxis, .stop = size == 1 ? std::nullopt : std::optional(size)});
      continue;
    }
    drop_until(static_cast<std::size_t>(source));
    slice.items_.push_back(item_for(*this, next, /*is_kept=*/true));
    ++next;
  }
  drop_until(windows.size());
  return slice;
}

std::vector<Slice> Selection::to_chain() const {
  std::vector<Slice> chain;
  std::vector<SliceItem> before;
  const Slice whole = to_slice();
  for (const SliceItem& item : whole.items_) {
    std::vector<SliceItem> key = before;
    key.push_back(item);
    if (item.kind != SliceItem::Kind::Range || item.start || item.stop || item.step != 1) chain.emplace_back(key);
    if (item.kind != SliceItem::Kind::Index) before.push_back(SliceItem::range());
  }
  return chain;
}

}  // namespace slicewise
