// Matching a slice's items with a tensor's axes.
#pragma once

#include "dim/text/format.h"
#include "slicewise/slice.h"

namespace slicewise {

/// Collects the conditions under which a slice is valid, and refuses one that can never be.
class Validity {
 public:
  explicit Validity(std::vector<Condition>* open = nullptr) : open_(open) {}

  template <class... Args>
  void require(const Condition& condition, fmt::format_string<Args...> message, Args&&... arguments) {
    if (condition.constant() != true && !record(condition)) fail(message, std::forward<Args>(arguments)...);
  }

  /// The axis being read, for messages.
  std::size_t axis = 0;

 private:
  bool record(const Condition& condition);
  std::vector<Condition>* open_;
};

/// Throws for a zero step, two ellipses or an axis named twice.
void check_items(std::span<const SliceItem> items);
/// Items that name their axes, as a NumPy key for this rank.
SmallVector<SliceItem, 8> by_position(std::span<const SliceItem> items, std::size_t rank);
[[noreturn]] void refuse_rank(std::size_t indexed, std::size_t rank);

inline bool reads_axis(const SliceItem& item) {
  return item.kind == SliceItem::Kind::Range || item.kind == SliceItem::Kind::Index;
}

inline Window read_index(Dim index, Dim size, Validity& validity) {
  for (const Condition& inside : {at_least(index, -size), less(index, size)}) {
    validity.require(inside, "index {} is out of range for axis {}, which has size {}", index, validity.axis, size);
  }
  return {wrap_index(index, size), 1, 1};
}

inline Window read_range(const SliceItem& item, Dim size, Clamp clamp = Clamp::Python) {
  if (!item.start && !item.stop && item.step == 1) return {0, 1, size};
  return make_window(size, item.start ? *item.start : open_start(item.step),
                     item.stop ? *item.stop : open_stop(item.step), item.step, clamp);
}

/// Calls `visit(source, window, is_kept)` for each input axis and each new one, in order. A new one has source -1.
template <class Size, class Visit>
void resolve(std::span<const SliceItem> items, std::span<const Size> shape, Validity& validity, const Visit& visit) {
  if (!items.empty() && items[0].axis) return resolve(by_position(items, shape.size()), shape, validity, visit);
  const auto indexed = static_cast<std::size_t>(std::ranges::count_if(items, reads_axis));
  if (indexed > shape.size()) refuse_rank(indexed, shape.size());
  std::size_t axis = 0;
  const auto keep_until = [&](std::size_t end) {
    for (; axis < end; ++axis) visit(static_cast<int>(axis), Window{0, 1, shape[axis]}, true);
  };
  for (const SliceItem& item : items) {
    if (item.kind == SliceItem::Kind::Ellipsis) {
      keep_until(axis + shape.size() - indexed);
    } else if (item.kind == SliceItem::Kind::NewAxis) {
      visit(-1, Window{0, 1, item.stop.value_or(1)}, true);
    } else {
      const bool is_kept = item.kind == SliceItem::Kind::Range;
      const Dim size = shape[axis];
      validity.axis = axis;
      validity.require(not_equal(item.step, 0), "step is {} on axis {}; it must not be 0", item.step, axis);
      const Window window = item.reader != nullptr
                                ? item.reader(item, size, validity)
                                : (is_kept ? read_range(item, size) : read_index(*item.start, size, validity));
      visit(static_cast<int>(axis), window, is_kept);
      ++axis;
    }
  }
  keep_until(shape.size());
}

/// `dim` with each signed symbol replaced by the size of the same name, if `sizes` has one.
Dim prefer_sizes(Dim dim, const Atoms& sizes);
Atoms symbols_in(std::span<const Dim> dims);
Dims row_major_strides(std::span<const Dim> shape);

}  // namespace slicewise
