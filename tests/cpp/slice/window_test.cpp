// The canonical slice against a walk over the axis.
#include "slicewise/window.h"

#include "support/expression.h"

namespace slicewise {
namespace {

using Elements = std::vector<std::int64_t>;

constexpr std::array<std::int64_t, 8> kHuge{kInt64Min,     -kInt64Max, -kFar, 1 - kFar,
                                            -kMaxSize - 1, kMaxSize,   kFar,  kInt64Max};

Elements walk(Wide size, Wide start, Wide stop, Wide step, Clamp clamp) {
  const auto place = [&](Wide bound, Wide low, Wide high) {
    return std::min(std::max(bound < 0 ? bound + size : bound, low), high);
  };
  const Wide low = step > 0 ? 0 : -1;
  const Wide end = place(stop, low, size + low);
  Elements elements;
  for (Wide i = place(start, clamp == Clamp::Onnx ? 0 : low, size + low); step > 0 ? i < end : i > end; i += step) {
    elements.push_back(static_cast<std::int64_t>(i));
  }
  return elements;
}

// A count or an element that is no number comes out as -1.
Elements elements_of(const Window& window, const Point& point = {}) {
  const Window fixed{at(window.start, point), at(window.step, point), at(window.count, point)};
  if (!fixed.count.is_constant() || fixed.count.offset() < 0 || fixed.count.offset() > 100) return {-1};
  Elements elements;
  for (int i = 0; i < fixed.count.offset(); ++i) elements.push_back(fixed.at(i).constant().value_or(-1));
  return elements;
}

TEST(Window, ConstantBounds) {
  Elements bounds{-7, -5, -4, -2, -1, 0, 1, 2, 4, 5, 7};
  bounds.insert(bounds.end(), kHuge.begin(), kHuge.end());
  const Variables variables;
  for (const Clamp clamp : {Clamp::Python, Clamp::Onnx}) {
    for (const std::int64_t start : bounds) {
      for (const std::int64_t stop : bounds) {
        for (const std::int64_t step : bounds) {
          if (step == 0) continue;
          const Window symbolic = make_window(variables.dims[0], start, stop, step, clamp);
          for (const std::int64_t size : {0, 1, 2, 5}) {
            const Elements expected = walk(size, start, stop, step, clamp);
            const auto slice = [&] { return to_string(std::array<Dim, 5>{size, start, stop, step, int(clamp)}); };
            ASSERT_EQ(elements_of(make_window(size, start, stop, step, clamp)), expected) << slice();
            ASSERT_EQ(elements_of(symbolic, {size, 0, 0}), expected) << slice();
          }
        }
      }
    }
  }
}

// A slice of an axis of size a.
struct RandomSlice {
  explicit RandomSlice(const Variables& variables, bool plain) {
    const auto bound = [&]() -> Dim {
      const int kind = draw(0, plain ? 3 : 5);
      if (kind < 3) return draw(-6, 6);
      return kind == 3 ? kHuge.at(draw(0, kHuge.size() - 1)) : Expression::random(1, true).dim(variables);
    };
    start = bound();
    stop = bound();
    step = draw(0, 3) < 3 ? draw(1, 4) * (draw(0, 1) == 0 ? 1 : -1) : bound();
    RC_PRE(step != 0);
    RC_LOG() << to_string(std::array<Dim, 4>{start, stop, step, int(clamp)}) << "\n";
    window = make_window(variables.dims[0], start, stop, step, clamp);
  }

  bool runs_at(const Point& point) const { return at(step, point) != 0; }
  Elements elements(const Point& p) const {
    return walk(p[0], at(start, p).offset(), at(stop, p).offset(), at(step, p).offset(), clamp);
  }

  Dim start, stop, step;
  Clamp clamp = draw(0, 1) == 0 ? Clamp::Python : Clamp::Onnx;
  Window window;
};

RC_GTEST_PROP(Window, SymbolicBounds, ()) {
  const Variables variables;
  const RandomSlice slice(variables, false);
  const Window shortest{shorten(slice.window.start), slice.window.step, shorten(slice.window.count)};
  for (int i = 0; i < 24; ++i) {
    const Point point{i % 8, draw(0, 8), draw(-8, 8)};
    if (!slice.runs_at(point)) continue;
    RC_ASSERT(elements_of(slice.window, point) == slice.elements(point));
    RC_ASSERT(elements_of(shortest, point) == slice.elements(point));
  }
}

bool overlap(const Elements& a, const Elements& b) { return std::ranges::find_first_of(a, b) != a.end(); }

RC_GTEST_PROP(Window, ComparisonsHoldAtEverySize, ()) {
  const Variables variables;
  const bool plain = draw(0, 1) == 0;
  const RandomSlice a(variables, plain);
  const RandomSlice b(variables, plain);
  const bool same = same_elements(a.window, b.window);
  const bool disjoint = are_disjoint(a.window, b.window);
  const bool whole = is_whole(a.window, variables.dims[0]);
  RC_PRE(same || disjoint || whole);
  for (int size = 0; size < 24; ++size) {
    const Point point{size, draw(0, 8), draw(-8, 8)};
    if (!a.runs_at(point) || !b.runs_at(point)) continue;
    RC_ASSERT(!same || a.elements(point) == b.elements(point));
    RC_ASSERT(!disjoint || !overlap(a.elements(point), b.elements(point)));
    RC_ASSERT(!whole || a.elements(point) == walk(size, 0, size, 1, Clamp::Python));
  }
}

TEST(Window, ComparisonsOfNumbersAreDecided) {
  std::vector<std::pair<Window, Elements>> windows;
  for (const int start : {0, 1, 4, 9}) {
    for (const int step : {-67, -3, -2, -1, 1, 2, 3, 4, 5, 65, 67}) {
      for (const int count : {0, 1, 2, 3, 70})
        windows.push_back({{start, step, count}, elements_of({start, step, count})});
    }
  }
  for (const auto& [a, a_elements] : windows) {
    for (const auto& [b, b_elements] : windows) {
      const auto both = [&] { return to_string(std::array{a.start, a.step, a.count, b.start, b.step, b.count}); };
      ASSERT_EQ(same_elements(a, b), a_elements == b_elements) << both();
      // Two long strides may stay undecided.
      if (std::min(std::abs(a.step.offset()), std::abs(b.step.offset())) > 64 && !are_disjoint(a, b)) continue;
      ASSERT_EQ(are_disjoint(a, b), !overlap(a_elements, b_elements)) << both();
    }
  }
}

TEST(Window, ComparisonsOfCommonSlicesAreProven) {
  const Variables variables;
  const auto [n, k, c] = variables.dims;
  const Window reversed = make_window(n, -1, kInt64Min, -1);
  EXPECT_TRUE(is_whole(make_window(n, 0, kMaxSize), n));
  EXPECT_TRUE(is_whole(reversed.then(reversed), n));
  EXPECT_TRUE(same_elements(make_window(n, 1, n), make_window(n, 1, kInt64Max)));
  EXPECT_TRUE(are_disjoint(make_window(n, 0, n, 2), make_window(n, 1, n, 2)));
  EXPECT_TRUE(are_disjoint(make_window(n, 0, k), make_window(n, k, n)));
  EXPECT_TRUE(are_disjoint(make_window(n, 0, c), make_window(n, c, n)));
}

}  // namespace
}  // namespace slicewise
