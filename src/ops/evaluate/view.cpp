#include "ops/evaluate/view.h"

#include <cstring>
#include <numeric>

#include "ops/evaluate/evaluate.h"

namespace slicewise::evaluate {
namespace {

constexpr std::int64_t kMostSourceBytes = 8 << 20;

// One axis of a copy, with its strides in bytes.
struct Loop {
  std::int64_t count;
  std::int64_t from;
  std::int64_t to;

  std::int64_t reach() const { return (count - 1) * from; }
};

using Loops = SmallVector<Loop>;

// The fewest loops, and at least two, that give the view's elements in order.
Loops loops_of(const View& view) {
  const std::int64_t width = width_of(view.source->dtype);
  Loops loops;
  std::int64_t to = width;
  for (std::size_t axis = view.sizes.size(); axis-- > 0;) {
    const Loop loop{view.sizes[axis], view.strides[axis] * width, to};
    to *= loop.count;
    if (loop.count == 1) continue;
    if (!loops.empty() && loop.from == loops.back().from * loops.back().count) {
      loops.back().count *= loop.count;
    } else {
      loops.push_back(loop);
    }
  }
  while (loops.size() < 2) loops.push_back({1, to, to});
  std::ranges::reverse(loops);
  return loops;
}

template <std::size_t Width>
void copy_matrix(Loop rows, Loop columns, const char* from, char* to) {
  // A strip this narrow keeps its source lines in the cache from one row to the next.
  constexpr std::int64_t kStrip = 16;
  for (std::int64_t first = 0; first < columns.count; first += kStrip) {
    const std::int64_t last = std::min(first + kStrip, columns.count);
    for (std::int64_t row = 0; row < rows.count; ++row) {
      for (std::int64_t column = first; column < last; ++column)
        std::memcpy(to + row * rows.to + column * Width, from + row * rows.from + column * columns.from, Width);
    }
  }
}

void copy_strided(std::span<const Loop> loops, const char* from, char* to) {
  const Loop outer = loops.front();
  const Loop inner = loops.back();
  if (loops.size() == 1) {
    std::memcpy(to, from, inner.count * inner.to);
  } else if (loops.size() > 2 || inner.from == inner.to) {
    for (std::int64_t i = 0; i < outer.count; ++i)
      copy_strided(loops.subspan(1), from + i * outer.from, to + i * outer.to);
  } else {
    constexpr std::array kByWidth{copy_matrix<1>, copy_matrix<2>, copy_matrix<4>, copy_matrix<8>, copy_matrix<16>};
    kByWidth[std::countr_zero(static_cast<std::uint64_t>(inner.to))](outer, inner, from, to);
  }
}

// Halves the box until the part of the source that it spans is small enough to hold.
void copy_box(Weights& weights, const Literal& source, Loops box, std::int64_t from, char* to) {
  std::int64_t low = from;
  std::int64_t high = from + box.back().to;
  for (const Loop& loop : box) {
    low += std::min<std::int64_t>(loop.reach(), 0);
    high += std::max<std::int64_t>(loop.reach(), 0);
  }
  if (high - low <= kMostSourceBytes) {
    const TensorBytes spanned = weights.read(source, low, high - low);
    return copy_strided(box, spanned.bytes().data() + (from - low), to);
  }
  Loop& widest = *std::ranges::max_element(box, {}, [](const Loop& loop) { return std::abs(loop.reach()); });
  const std::int64_t count = widest.count;
  const std::int64_t half = count / 2;
  widest.count = half;
  copy_box(weights, source, box, from, to);
  widest.count = count - half;
  copy_box(weights, source, box, from + half * widest.from, to + half * widest.to);
}

// A range of the result is whole steps of the outer loop, with part of a step at either end.
void copy_range(Weights& weights, const Literal& source, std::span<const Loop> loops, std::int64_t from,
                std::int64_t first_byte, std::span<char> out) {
  const Loop outer = loops.front();
  while (!out.empty()) {
    const std::int64_t start = from + first_byte / outer.to * outer.from;
    const std::int64_t within = first_byte % outer.to;
    const std::int64_t steps = within == 0 ? std::ssize(out) / outer.to : 0;
    const std::int64_t size = steps > 0 ? steps * outer.to : std::min<std::int64_t>(outer.to - within, out.size());
    if (steps > 0) {
      Loops box(loops);
      box.front().count = steps;
      if (box.size() == 1) box.insert(box.begin(), Loop{1, 0, 0});
      copy_box(weights, source, box, start, out.data());
    } else {
      copy_range(weights, source, loops.subspan(1), start, within, out.first(size));
    }
    first_byte += size;
    out = out.subspan(size);
  }
}

}  // namespace

std::int64_t volume(Sizes sizes) { return Literal{.dims = sizes}.count(); }

Integers strides_of(Sizes sizes) {
  Integers strides;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) strides.push_back(volume(sizes.subspan(axis + 1)));
  return strides;
}

Integers broadcast_strides(Sizes from, Sizes to) {
  constexpr Declined kMismatch{"an operand does not broadcast to the result"};
  if (from.size() > to.size()) throw kMismatch;
  const std::size_t added = to.size() - from.size();
  Integers strides(added, 0);
  strides.append(strides_of(from));
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] != 1 && from[axis] != to[added + axis]) throw kMismatch;
    if (from[axis] == 1) strides[added + axis] = 0;
  }
  return strides;
}

View View::permuted(Sizes order) const {
  View result{source, {}, {}, offset};
  for (const std::int64_t axis : order) {
    result.sizes.push_back(sizes[axis]);
    result.strides.push_back(strides[axis]);
  }
  return result;
}

void View::read(Weights& weights, std::int64_t first, std::span<char> out) const {
  if (out.empty()) return;
  const std::int64_t width = width_of(source->dtype);
  copy_range(weights, *source, loops_of(*this), offset * width, first * width, out);
}

// Out of order, each piece may walk the whole source. So there are few pieces, but none is huge.
std::size_t View::granule() const {
  constexpr std::int64_t kMostWalks = 32;
  const auto is_walked = [](const Loop& loop) { return loop.count > 1 && loop.from != 0; };
  Loops loops = loops_of(*this);
  const auto in_order = std::ranges::stable_partition(loops, is_walked).begin();
  const auto step = [](const Loop& loop) { return std::abs(loop.from); };
  if (std::ranges::is_sorted(loops.begin(), in_order, std::greater(), step)) return 1;
  return std::max(kMostSourceBytes, volume(sizes) / kMostWalks * width_of(source->dtype));
}

}  // namespace slicewise::evaluate
