#include "slice/bounds.h"

#include "dim/algebra/context.h"
#include "dim/prove/samples.h"

namespace slicewise {
namespace {

using Candidates = SmallVector<std::optional<Dim>, 16>;

// Any stop within one step past the last element gives the same window, and each is a candidate to check.
constexpr std::int64_t kLongestStepTried = 8;

// Sizes at which a window is tried beyond the trial points, which are all small. The first is past every usual bound.
constexpr std::array<std::int64_t, 5> kFarSizes{1 << 28, 1 << 20, 1 << 16, 1 << 13, 1 << 11};
// Every start is tried with every stop, so the lists must stay short.
constexpr int kMostSuggestingPoints = 3;

// The ends of a window that is not empty suggest bounds: counted from the start, or from the end.
void suggest_from(std::int64_t size, const Window& window, Candidates& starts, Candidates& stops) {
  const auto add = [&](Candidates& list, Dim place) {
    if (!place.is_constant() || place.offset() < 0 || place.offset() > size) return;
    push_unique(list, place);
    if (place.offset() < size) push_unique(list, place - size);
  };
  add(starts, window.start);
  const std::int64_t reach = std::clamp(window.step.offset(), -kLongestStepTried, kLongestStepTried);
  for (std::int64_t past = 1; past <= std::abs(reach); ++past) add(stops, window.last() + (reach > 0 ? past : -past));
}

// The window with every symbol at one large size. Only there does a large bound show.
class FarTrials {
 public:
  explicit FarTrials(const Cut& cut)
      : symbols_(symbols_of(Clause{{cut.size}, {cut.window.start}, {cut.window.count}})) {
    if (symbols_.empty()) return;
    meets_facts_ = context_of(symbols_[0]->self)->facts.about(symbols_, 1).empty();
    for (const std::int64_t far : kFarSizes) {
      const Dim size = at(cut.size, far);
      const Window window{at(cut.window.start, far), at(cut.window.step, far), at(cut.window.count, far)};
      const bool is_numeric = detail::constants(size, window.start) && detail::constants(window.step, window.count);
      if (is_numeric && kSizes.contains(size.offset()) && window.step != 0)
        points_.push_back({far, size.offset(), window});
    }
  }

  void suggest(Candidates& starts, Candidates& stops) const {
    const auto filled =
        std::ranges::find_if(points_, [](const Point& point) { return point.window.count.offset() > 0; });
    if (filled != points_.end()) suggest_from(filled->size, filled->window, starts, stops);
  }

  bool admit(const Bounds& bounds) const {
    if (!meets_facts_ || !bounds.is_constant()) return true;
    return std::ranges::all_of(points_, [&](const Point& point) {
      return same_elements(make_window(point.size, bounds.closed_start(), bounds.closed_stop(), bounds.step),
                           point.window);
    });
  }

 private:
  struct Point {
    std::int64_t far = 0;
    std::int64_t size = 0;
    Window window;
  };

  static Dim at(Dim dim, std::int64_t far) {
    return transform(simplify(dim), [&](const Atom& atom) -> std::optional<Dim> {
      if (atom.kind != Kind::Symbol) return std::nullopt;
      return std::max(std::min(far, range(atom).high), range(atom).low);
    });
  }

  Atoms symbols_;
  bool meets_facts_ = false;  // A point that may break a fact can suggest, but not refute.
  SmallVector<Point> points_;
};

// The window at each trial point, where a candidate is checked before any proof is sought.
class Trials {
 public:
  explicit Trials(const Cut& cut)
      : sizes_(sample(cut.size)),
        starts_(sample(cut.window.start)),
        steps_(sample(cut.window.step)),
        counts_(sample(cut.window.count)),
        live_(live_lanes(symbols_of(Clause{{cut.size}, {cut.window.start}, {cut.window.count}}))) {}

  void suggest(Candidates& starts, Candidates& stops) const {
    int taken = 0;
    for (std::size_t lane = sizes_.size(); lane-- > 0 && taken < kMostSuggestingPoints;) {
      if ((live_ >> lane & 1U) == 0 || counts_[lane] <= 0) continue;
      ++taken;
      suggest_from(sizes_[lane], {starts_[lane], steps_[lane], counts_[lane]}, starts, stops);
    }
  }

  bool admit(const Bounds& bounds) const {
    const Samples starts = sample(bounds.closed_start());
    const Samples stops = sample(bounds.closed_stop());
    const Samples steps = sample(bounds.step);
    for (std::size_t lane = sizes_.size(); lane-- > 0;) {
      if ((live_ >> lane & 1U) == 0 || steps[lane] == 0 || steps_[lane] == 0 || sizes_[lane] < 0) continue;
      if (!same_elements(make_window(sizes_[lane], starts[lane], stops[lane], steps[lane]),
                         {starts_[lane], steps_[lane], counts_[lane]}))
        return false;
    }
    return true;
  }

 private:
  Samples sizes_;
  Samples starts_;
  Samples steps_;
  Samples counts_;
  Lanes live_;
};

bool gives(const Bounds& bounds, const Cut& cut) {
  const auto read = [&](Clamp clamp) {
    return make_window(cut.size, bounds.closed_start(), bounds.closed_stop(), bounds.step, clamp);
  };
  if (!same_elements(read(Clamp::Python), cut.window)) return false;
  // Runtimes differ on a backward stop of INT32_MAX: some take it for an open one.
  return proves(greater(bounds.step, 0)) ||
         (bounds.closed_stop().offset() != kMaxSize && proves_equal(read(Clamp::Onnx).count, cut.window.count));
}

// One element has no direction, and none has no place.
Window plainest(Window window) {
  if (proves(at_most(window.count, 0))) return {0, 1, 0};
  if (proves(at_most(window.count, 1))) window.step = 1;
  return window;
}

}  // namespace

std::optional<Bounds> find_bounds(const Cut& cut, std::span<const Dim> hints) {
  const Window window = plainest(cut.window);
  if (window.count == 0) return cut.size == 0 ? Bounds() : Bounds{0, 0};
  if (cut.size.is_constant() && window.start.is_constant() && window.count.is_constant() && window.step.is_constant()) {
    Bounds bounds = inside_bounds(cut);
    const bool forwards = window.step.offset() > 0;
    if (bounds.start == (forwards ? 0 : cut.size - 1)) bounds.start.reset();
    if (const Dim next = window.at(window.count); proves(forwards ? at_least(next, cut.size) : less(next, 0)))
      bounds.stop.reset();
    return bounds;
  }
  const Trials trials(cut);
  const FarTrials far_trials(cut);
  Candidates starts{std::nullopt};
  Candidates stops{std::nullopt};
  for (const bool symbolic : {false, true}) {
    for (const Dim hint : hints) {
      if (hint.is_constant() == symbolic || (hint.is_constant() && !kSignedSizes.contains(hint.offset()))) continue;
      for (Candidates* list : {&starts, &stops}) push_unique(*list, hint);
    }
    if (!symbolic) {
      trials.suggest(starts, stops);
      far_trials.suggest(starts, stops);
    }
    for (const Dim step : window.step == cut.window.step ? Dims{window.step} : Dims{window.step, cut.window.step}) {
      for (const auto& start : starts) {
        for (const auto& stop : stops) {
          const Bounds bounds{start, stop, step};
          if ((symbolic && bounds.is_constant()) || !trials.admit(bounds) || !far_trials.admit(bounds)) continue;
          if (gives(bounds, cut)) return bounds;
        }
      }
    }
  }
  return std::nullopt;
}

Bounds inside_bounds(const Cut& cut) {
  const Window window = plainest(cut.window);
  const Condition has_elements = greater(window.count, 0);
  const Condition forwards = greater(window.step, 0);
  const Dim start = shorten(
      select(has_elements, window.start, select(forwards, clamped_start(cut.size, max(window.start, 0), 1), 0)));
  const Dim past = shorten(select(has_elements, window.last() + select(forwards, 1, -1), start));
  if (proves(less(past, 0))) return {start, std::nullopt, window.step};
  // -1 would count from the end, so the place before index 0 is written as -size - 1.
  return {start, shorten(select(less(past, 0), -cut.size - 1, past)), window.step};
}

Bounds python_bounds(const Cut& cut, std::span<const Dim> hints) {
  const auto found = find_bounds(cut, hints);
  return found ? *found : inside_bounds(cut);
}

Dim index_of(const Cut& cut, std::span<const Dim> hints) {
  const Dim start = shorten(cut.window.start);
  const Dim from_end = shorten(start - cut.size);
  if (start.is_constant() || from_end.is_constant()) return start.is_constant() ? start : from_end;
  const auto hint =
      std::ranges::find_if(hints, [&](Dim index) { return proves_equal(wrap_index(index, cut.size), start); });
  return hint != hints.end() ? *hint : start;
}

}  // namespace slicewise
