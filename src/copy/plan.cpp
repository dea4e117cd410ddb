// Reduces a copy to its fewest loops, and picks the kernel for the innermost.
#include <bit>
#include <cstring>

#include "copy/kernels.h"
#include "support/text.h"

namespace slicewise {
namespace {

using detail::kBlock;
using detail::kLine;
using detail::Loop;

// Past about half of a last-level cache, what is written would only push out what is still to be read.
constexpr std::int64_t kStreamedBytes = 12 << 20;
// Setting a shuffle up costs about as much as moving this many elements.
constexpr std::int64_t kFewestShuffled = 1024;
// Per vector; with fewer, plain moves are as fast.
constexpr std::int64_t kFewestPerShuffle = 4;
// Without masks, each load of a shuffle costs as much as a move, and the ends of a row this many.
constexpr std::int64_t kMovesPerRowEnd = 48;
// An inner loop shorter than this is mostly overhead, so a longer one takes its place.
constexpr std::int64_t kShortLoop = 8;
// Fewer bytes stay in the first-level cache in any order.
constexpr std::int64_t kFewestTiled = 4096;

}  // namespace

[[gnu::flatten]] CopyPlan::CopyPlan(const Layout& from, const Layout& to)
    : bytes_(to.bytes()), from_offset_(from.offset()), to_offset_(to.offset()) {
  if (from.element_size() != to.element_size())
    fail("elements of {} bytes cannot be copied to ones of {}", from.element_size(), to.element_size());
  if (!std::ranges::equal(from.axes(), to.axes(), {}, &Layout::Axis::size, &Layout::Axis::size)) {
    fail("the source has shape [{}], and the target [{}]", join(from.shape()), join(to.shape()));
  }
  if (bytes_ == 0) return;
  tile_.width = static_cast<std::int64_t>(to.element_size());
  add_loops(from, to);
  merge_loops();
  // String instructions keep up for longer.
  tile_.streams = bytes_ >= (tile_.width > detail::kLongestVectorRow ? 2 : 1) * kStreamedBytes;
  if (!choose_shuffle()) choose_moves();
}

void CopyPlan::turn_around(Loop& loop) {
  from_offset_ += loop.from * (loop.count - 1);
  to_offset_ += loop.to * (loop.count - 1);
  loop = {loop.count, -loop.from, -loop.to};
}

// One loop for each axis that is longer than 1, so ordered and turned that the target is written upwards.
void CopyPlan::add_loops(const Layout& from, const Layout& to) {
  for (std::size_t axis = 0; axis < to.axes().size(); ++axis) {
    Loop loop{to.axes()[axis].size, from.axes()[axis].stride, to.axes()[axis].stride};
    if (loop.count == 1) continue;
    if (loop.to == 0) fail("the target repeats its elements along axis {}, so it cannot be written", axis);
    if (loop.to < 0) turn_around(loop);
    std::size_t at = rank_;
    ++rank_;
    for (; at > 0 && loops_[at - 1].to < loop.to; --at) loops_[at] = loops_[at - 1];
    loops_[at] = loop;
  }
}

// Joins loops that continue each other, and widens the element by an inner one that has no gaps.
void CopyPlan::merge_loops() {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < rank_; ++i) {
    Loop loop = loops_[i];
    if (kept > 0 && loops_[kept - 1].from == loop.from * loop.count && loops_[kept - 1].to == loop.to * loop.count) {
      --kept;
      loop.count *= loops_[kept].count;
    }
    loops_[kept] = loop;
    ++kept;
  }
  rank_ = kept;
  if (rank_ > 0 && loops_[rank_ - 1].from == tile_.width && loops_[rank_ - 1].to == tile_.width)
    tile_.width *= take_inner_loop().count;
}

Loop CopyPlan::take_inner_loop() {
  if (rank_ == 0) return {1, 0, 0};
  --rank_;
  return loops_[rank_];
}

// The inner loops that fit a vector are the pattern, and the next one repeats it.
bool CopyPlan::choose_shuffle() {
  const std::int64_t width = tile_.width;
  if (rank_ == 0 || width * kFewestPerShuffle > kLine || bytes_ < kFewestShuffled * width) return false;
  const detail::Kernels& kernels = detail::kernels();
  detail::Pattern& pattern = tile_.pattern;
  pattern = {.from_span = width, .to_span = width};
  const auto repeats_of = [&](const Loop& loop) {
    if (pattern.to_span > loop.to || (!kernels.skips_bytes && pattern.to_span != loop.to)) return std::int64_t{1};
    const std::int64_t by_source =
        loop.from == 0 ? loop.count : (kernels.source_window - pattern.from_span) / std::abs(loop.from) + 1;
    return std::min({loop.count, by_source, (kernels.target_window - pattern.to_span) / loop.to + 1});
  };
  if (width > kernels.target_window || repeats_of(loops_[rank_ - 1]) < 2) return false;

  // For each byte of the target, its place in the source from the first element.
  std::array<std::int64_t, kLine> places{};
  for (std::int64_t i = 0; i < width; ++i) places[static_cast<std::size_t>(i)] = i;
  pattern.written = (std::uint64_t{1} << width) - 1;
  const auto repeat = [&](const Loop& loop, std::int64_t count) {
    const std::uint64_t once = pattern.written;
    for (std::int64_t i = 1; i < count; ++i) {
      for (std::int64_t k = 0; k < pattern.to_span; ++k)
        places[static_cast<std::size_t>(i * loop.to + k)] = places[static_cast<std::size_t>(k)] + i * loop.from;
      pattern.written |= once << (i * loop.to);
    }
    return pattern.from_low + std::min<std::int64_t>(loop.from, 0) * (count - 1);
  };
  std::size_t inner = rank_ - 1;
  for (; inner > 0 && repeats_of(loops_[inner]) == loops_[inner].count; --inner) {
    const Loop& loop = loops_[inner];
    pattern.from_low = repeat(loop, loop.count);
    pattern.from_span += std::abs(loop.from) * (loop.count - 1);
    pattern.to_span += loop.to * (loop.count - 1);
  }
  const Loop& loop = loops_[inner];
  const auto loads_for = [&](std::int64_t repeats) {
    return (std::abs(loop.from) * (repeats - 1) + pattern.from_span - 1) / kernels.target_window + 1;
  };
  // The last repeat may not be worth a further load.
  const std::int64_t most = repeats_of(loop);
  const bool drops_last = most > 1 && (most - 1) * (loads_for(most) + 1) > most * (loads_for(most - 1) + 1);
  pattern.repeats = drops_last ? most - 1 : most;
  const std::int64_t window_start = repeat(loop, pattern.repeats);
  const std::int64_t elements = std::popcount(pattern.written) / width;
  const std::int64_t loads = loads_for(pattern.repeats);
  const bool pays = kernels.skips_bytes ? elements >= kFewestPerShuffle
                                        : pattern.to_span == loop.to &&
                                              (elements - loads) * (loop.count / pattern.repeats) >= kMovesPerRowEnd;
  if (!pays) return false;
  for (std::size_t i = 0; i < places.size(); ++i)
    pattern.sources[i] = static_cast<std::uint8_t>((pattern.written >> i & 1U) != 0 ? places[i] - window_start : 0);

  rank_ = inner + 1;
  tile_.columns = take_inner_loop();
  tile_.rows = take_inner_loop();
  kernel_ = kernels.shuffle;
  return true;
}

void CopyPlan::choose_moves() {
  const detail::Kernels& kernels = detail::kernels();
  const auto width = static_cast<std::uint64_t>(tile_.width);
  const auto power = static_cast<std::size_t>(std::bit_width(width) - 1);
  if (power >= kernels.exact_moves.size()) {
    tile_.columns = {tile_.width, 1, 1};
    tile_.rows = take_inner_loop();
    kernel_ = kernels.long_rows;
    return;
  }
  kernel_ = (std::has_single_bit(width) ? kernels.exact_moves : kernels.overlapped_moves)[power];
  tile_.columns = take_inner_loop();

  // In a transposed source, the rows are the loop that reads neighbours, so that each line is used while it is cached.
  const auto outer = std::span(loops_).first(rank_);
  const auto nearest = std::ranges::min_element(outer, {}, [](const Loop& loop) { return std::abs(loop.from); });
  const bool is_transposed = bytes_ >= kFewestTiled && nearest != outer.end() && nearest->from != 0 &&
                             std::abs(nearest->from) < kLine &&
                             std::abs(tile_.columns.from) >= (std::abs(nearest->from) == tile_.width ? kBlock : kLine);
  if (is_transposed) std::rotate(nearest, nearest + 1, outer.end());
  tile_.rows = take_inner_loop();
  tile_.streams &= !is_transposed;
  if (is_transposed && tile_.rows.from < 0) turn_around(tile_.rows);
  const bool has_blocks = is_transposed && tile_.rows.from == tile_.width && tile_.columns.to == tile_.width &&
                          std::has_single_bit(width) && power < kernels.transposes.size() &&
                          std::min(tile_.rows.count, tile_.columns.count) * tile_.width >= kBlock;
  if (has_blocks) {
    kernel_ = kernels.transposes[power];
    block_ = kLine;
  } else if (tile_.columns.count < kShortLoop && tile_.rows.count > tile_.columns.count) {
    std::swap(tile_.rows, tile_.columns);
    block_ = 2 * kLine;
  } else if (is_transposed) {
    block_ = kLine;
  }
}

}  // namespace slicewise
