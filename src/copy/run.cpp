// Runs a plan, on several threads where that pays.
#include <cstring>
#include <memory>

#include "copy/kernels.h"
#include "copy/threads.h"

namespace slicewise {
namespace {

using detail::kLine;

// The bytes from which threads pay.
constexpr std::int64_t kSharedBytes = 512 << 10;
// Several, so that a thread that starts late does not hold up the rest.
constexpr std::int64_t kTasksPerThread = 4;

// The lowest byte that a layout touches, and the one past its highest.
std::pair<const std::byte*, const std::byte*> extent_of(const void* data, const Layout& layout) {
  const std::byte* low = static_cast<const std::byte*>(data) + layout.offset();
  const std::byte* high = low + layout.element_size();
  for (const auto [size, stride] : layout.axes()) {
    const std::int64_t reach = (size - 1) * stride;
    if (stride < 0) {
      low += reach;
    } else {
      high += reach;
    }
  }
  return {low, high};
}

}  // namespace

// `rows` counts through all the outer loops.
void CopyPlan::run_part(const std::byte* from, std::byte* to, std::array<std::int64_t, 2> rows,
                        std::array<std::int64_t, 2> columns) const {
  std::array<std::int64_t, Layout::kMaxRank> index;
  std::fill_n(index.begin(), rank_, 0);
  std::int64_t row = 0;
  if (rows[0] > 0) {
    row = rows[0] % tile_.rows.count;
    std::int64_t rest = rows[0] / tile_.rows.count;
    for (std::size_t i = rank_; i-- > 0; rest /= loops_[i].count) {
      index[i] = rest % loops_[i].count;
      from += index[i] * loops_[i].from;
      to += index[i] * loops_[i].to;
    }
  }
  for (std::int64_t left = rows[1] - rows[0];; row = 0) {
    const std::int64_t count = std::min(left, tile_.rows.count - row);
    for (std::int64_t column = columns[0], block = 0; column < columns[1]; column += block) {
      block = std::min(block_, columns[1] - column);
      kernel_(tile_, from + row * tile_.rows.from + column * tile_.columns.from,
              to + row * tile_.rows.to + column * tile_.columns.to, count, block);
    }
    left -= count;
    if (left == 0) return;
    // Counts on as an odometer does: each loop that is at its end starts again.
    std::size_t i = rank_ - 1;
    for (; index[i] + 1 == loops_[i].count; --i) {
      index[i] = 0;
      from -= loops_[i].from * (loops_[i].count - 1);
      to -= loops_[i].to * (loops_[i].count - 1);
    }
    ++index[i];
    from += loops_[i].from;
    to += loops_[i].to;
  }
}

void CopyPlan::run(const void* from, void* to) const {
  if (bytes_ == 0) return;
  const std::byte* source = static_cast<const std::byte*>(from) + from_offset_;
  std::byte* target = static_cast<std::byte*>(to) + to_offset_;
  std::int64_t rows = tile_.rows.count;
  for (std::size_t i = 0; i < rank_; ++i) rows *= loops_[i].count;
  const std::int64_t columns = tile_.columns.count;

  // Scattered elements cost a cache line each, unless a tile uses the rest of the line.
  const bool is_tiled = block_ != kInt64Max;
  const auto gap = [&](std::int64_t detail::Loop::* side) {
    return std::min({std::abs(tile_.columns.*side), is_tiled ? std::abs(tile_.rows.*side) : kLine, kLine});
  };
  const std::int64_t spacing = std::max(gap(&detail::Loop::from), gap(&detail::Loop::to));
  const std::int64_t work = std::max(bytes_, rows * columns * spacing);
  const bool has_long_rows = columns == tile_.width;
  const int threads = work >= (has_long_rows ? 2 : 1) * kSharedBytes ? get_num_threads() : 1;
  if (threads == 1) return run_part(source, target, {0, rows}, {0, columns});

  const std::int64_t tasks = threads * kTasksPerThread;
  auto run_task = [&](std::int64_t task) {
    const auto share = [&](std::int64_t count, std::int64_t grain) {
      const std::int64_t each = (count + tasks * grain - 1) / (tasks * grain) * grain;
      return std::array{std::min(task * each, count), std::min((task + 1) * each, count)};
    };
    const bool by_rows = rows >= detail::kBlock * tasks || (rows % tasks == 0 && !is_tiled) || columns < tasks * kLine;
    const auto part = by_rows ? share(rows, 1) : share(columns, kLine);
    if (part[0] < part[1])
      run_part(source, target, by_rows ? part : std::array<std::int64_t, 2>{0, rows},
               by_rows ? std::array<std::int64_t, 2>{0, columns} : part);
  };
  detail::run_tasks(
      threads, tasks, [](void* context, std::int64_t task) { (*static_cast<decltype(run_task)*>(context))(task); },
      &run_task);
}

[[gnu::flatten]] void copy(const void* from, const Layout& from_layout, void* to, const Layout& to_layout) {
  const CopyPlan plan(from_layout, to_layout);
  const std::int64_t bytes = to_layout.bytes();
  if (bytes == 0) return;
  const auto [from_low, from_high] = extent_of(from, from_layout);
  const auto [to_low, to_high] = extent_of(to, to_layout);
  if (!std::less()(from_low, to_high) || !std::less()(to_low, from_high)) return plan.run(from, to);

  const auto same_steps = [](const Layout::Axis& a, const Layout::Axis& b) {
    return a.size == 1 || a.stride == b.stride;
  };
  if (to_high - to_low == bytes && std::ranges::equal(from_layout.axes(), to_layout.axes(), same_steps)) {
    std::memmove(const_cast<std::byte*>(to_low), from_low, static_cast<std::size_t>(bytes));
    return;
  }
  const Layout packed = to_layout.packed();
  const auto buffer = std::make_unique_for_overwrite<std::byte[]>(static_cast<std::size_t>(bytes));
  CopyPlan(from_layout, packed).run(from, buffer.get());
  CopyPlan(packed, to_layout).run(buffer.get(), to);
}

}  // namespace slicewise
