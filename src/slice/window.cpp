#include "slicewise/window.h"

#include <numeric>

#include "dim/algebra/terms.h"

namespace slicewise {
namespace {

// Telling two strided windows apart takes a proof for each element of their common period.
constexpr std::int64_t kLongestPeriod = 64;

// A bound's place on the axis: wrapped if negative, and then passed through that side's clamp.
// A sentinel gives `before` or `after` at once, so it never enters a sum that could overflow.
template <class FromEnd, class FromStart>
Dim place(Dim bound, Dim size, Dim before, Dim after, const FromEnd& from_end, const FromStart& from_start) {
  if (const auto number = bound.constant()) {
    if (*number >= kFar || *number <= -kFar) return *number > 0 ? after : before;
    return *number < 0 ? from_end(bound + size) : from_start(bound);
  }
  if (const Atom* choice = as_atom(bound); choice != nullptr && choice->kind == Kind::Select) {
    const auto branch = [&](int i) { return place(choice->operands[i], size, before, after, from_end, from_start); };
    return select(choice->condition(), branch(1), branch(2));
  }
  if (const auto negative = decide(less(bound, 0))) return *negative ? from_end(bound + size) : from_start(bound);
  return select(less(bound, 0), from_end(bound + size), from_start(bound));
}

// The end where a walk begins is clamped only against leaving the axis behind it, and the end where it stops
// only against running on. Beyond the other limit the count is 0 anyway, and the formula is shorter.
Dim low_end(Dim bound, Dim size, Dim lowest) {
  return place(bound, size, lowest, size, [&](Dim at) { return max(at, lowest); }, std::identity());
}

Dim high_end(Dim bound, Dim size, Dim highest) {
  return place(bound, size, -1, highest, std::identity(), [&](Dim at) { return min(at, highest); });
}

Dim count_steps(Dim distance, Dim stride) { return max(ceil_div(distance, stride), 0); }

Window forward(Dim size, Dim start, Dim stop, Dim step) {
  const Dim first = low_end(start, size, 0);
  return {first, step, count_steps(high_end(stop, size, size) - first, step)};
}

Window backward(Dim size, Dim start, Dim stop, Dim step, Clamp clamp) {
  Dim first = high_end(start, size, size - 1);
  if (clamp == Clamp::Onnx && !proves(at_least(start, -1))) first = min(max(first, 0), size - 1);
  return {first, step, count_steps(first - low_end(stop, size, -1), -step)};
}

Window any_window(Dim size, Dim start, Dim stop, Dim step, Clamp clamp) {
  if (const auto number = step.constant()) {
    // A step past any axis takes one element at most, as a unit step cut short does.
    if (*number >= kFar || *number <= -kFar) {
      const Window unit = make_window(size, start, stop, *number > 0 ? 1 : -1, clamp);
      return {unit.start, unit.step, min(unit.count, 1)};
    }
    return *number > 0 ? forward(size, start, stop, step) : backward(size, start, stop, step, clamp);
  }
  const Condition forwards = at_least(step, 0);
  if (const auto known = decide(forwards)) {
    return *known ? forward(size, start, stop, step) : backward(size, start, stop, step, clamp);
  }
  const Window up = forward(size, start, stop, step);
  const Window down = backward(size, start, stop, step, clamp);
  return {select(forwards, up.start, down.start), step, select(forwards, up.count, down.count)};
}

// The same code, compiled without its symbolic branches.
[[gnu::flatten]] Window constant_window(std::int64_t size, std::int64_t start, std::int64_t stop, std::int64_t step,
                                        Clamp clamp) {
  return any_window(size, start, stop, step, clamp);
}

}  // namespace

Window make_window(Dim size, Dim start, Dim stop, Dim step, Clamp clamp) {
  if (!detail::constants(size, step) || !detail::constants(start, stop))
    return any_window(size, start, stop, step, clamp);
  return constant_window(size.offset(), start.offset(), stop.offset(), step.offset(), clamp);
}

Dim clamped_start(Dim size, Dim start, Dim step) {
  const Dim first = make_window(size, start, open_stop(step), step).start;
  return select(greater(step, 0), min(first, size), max(first, -1));
}

bool is_whole(const Window& window, Dim size) { return same_elements(window, {0, 1, size}); }

bool same_elements(const Window& a, const Window& b) {
  return proves_equal(a.count, b.count) && proves_any({at_most(a.count, 0), equal(a.start, b.start)}) &&
         proves_any({at_most(a.count, 1), equal(a.step, b.step)});
}

bool are_disjoint(const Window& a, const Window& b) {
  const Dim a_low = min(a.start, a.last());
  const Dim a_high = max(a.start, a.last());
  const Dim b_low = min(b.start, b.last());
  const Dim b_high = max(b.start, b.last());
  Clause apart{at_most(a.count, 0), at_most(b.count, 0), less(a_high, b_low), less(b_high, a_low)};
  if (!a.step.is_constant() || !b.step.is_constant()) return proves_any(apart);

  const std::int64_t common = std::gcd(a.step.offset(), b.step.offset());
  apart.push_back(not_equal(floor_mod(a.start - b.start, common), 0));
  if (proves_any(apart)) return true;

  // Shared elements recur with a period, so the first few of `a` inside the overlap settle it.
  const std::int64_t stride = std::abs(a.step.offset());
  const std::int64_t period = std::abs(b.step.offset()) / common;
  if (period > kLongestPeriod) return a.count.is_constant() && stride / common <= kLongestPeriod && are_disjoint(b, a);
  const Dim first = a_low + ceil_div(max(b_low - a_low, 0), stride) * stride;
  for (std::int64_t i = 0; i < period; ++i) {
    const Dim element = first + Dim(stride) * i;
    const Condition misses = not_equal(floor_mod(element - b.start, b.step), 0);
    if (!proves_any({apart[0], apart[1], greater(element, min(a_high, b_high)), misses})) return false;
  }
  return true;
}

}  // namespace slicewise
