#include "dim/prove/linear.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>
#include <ranges>

#include "dim/algebra/interval.h"

namespace slicewise {
namespace {

// Each elimination can square the number of constraints.
constexpr std::size_t kMaxConstraints = 300;
// For the candidate point, which only guides the search. Refuting is done in integers.
constexpr double kTolerance = 1e-7;
// Eliminating a variable that is scaled on both sides forgets that it is an integer, so it is put off.
constexpr int kLossyPenalty = 1000;

template <class Visit>
void for_each_bit(std::uint64_t bits, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<std::size_t>(std::countr_zero(bits)));
}

double value_at(const Point& point, const Constraint& c) {
  auto value = static_cast<double>(c.constant);
  for_each_bit(c.variables, [&](std::size_t i) { value += c.coefficients[i] * point[i]; });
  return value;
}

// The sum of multiples of `a` and `pivot` that lacks `variable`. Nothing on overflow, which only weakens a system.
std::optional<Constraint> cancel(const Constraint& a, const Constraint& pivot, std::size_t variable) {
  const std::int64_t common = std::gcd(a.coefficients[variable], pivot.coefficients[variable]);
  const std::int64_t a_scale = std::abs(pivot.coefficients[variable]) / common;
  const std::int64_t pivot_scale = a.coefficients[variable] / (pivot.coefficients[variable] > 0 ? -common : common);
  const Wide constant = Wide{a.constant} * a_scale + Wide{pivot.constant} * pivot_scale;
  Constraint sum{.is_equality = a.is_equality, .constant = static_cast<std::int64_t>(constant)};
  bool fits = sum.constant == constant;
  for_each_bit(a.variables | pivot.variables, [&](std::size_t i) {
    const std::int64_t coefficient = a.coefficients[i] * a_scale + pivot.coefficients[i] * pivot_scale;
    fits &= std::abs(coefficient) <= kMaxSize;
    sum.coefficients[i] = static_cast<std::int32_t>(coefficient);
    sum.variables |= std::uint64_t{coefficient != 0} << i;
  });
  return fits ? std::optional(sum) : std::nullopt;
}

class Eliminator {
 public:
  explicit Eliminator(std::int64_t& budget) : budget_(budget) {}

  Feasibility run(std::span<const Constraint> system, Point& point) {
    active_.reserve(2 * system.size());
    retired_.reserve(2 * system.size());
    for (const Constraint& constraint : system) add(constraint);
    while (!impossible_ && !active_.empty()) {
      if (budget_ < 0 || active_.size() > kMaxConstraints) return Feasibility::GaveUp;
      eliminate_one();
    }
    if (impossible_) return Feasibility::Impossible;
    back_substitute(point);
    return Feasibility::Plausible;
  }

 private:
  struct Step {
    std::size_t variable;
    std::size_t first_retired;
  };

  void add(Constraint c) {
    --budget_;
    std::int32_t common = 0;
    for_each_bit(c.variables, [&](std::size_t i) { common = common == 1 ? 1 : std::gcd(common, c.coefficients[i]); });
    if (common == 0) {
      impossible_ |= c.is_equality ? c.constant != 0 : c.constant < 0;
      return;
    }
    if (common > 1) {
      // The variables are integers, so the constant rounds down.
      impossible_ |= c.is_equality && c.constant % common != 0;
      for_each_bit(c.variables, [&](std::size_t i) { c.coefficients[i] /= common; });
      c.constant = floor_quotient(c.constant, common);
    }
    for (Constraint& other : active_) {
      if (other.variables != c.variables || other.is_equality || c.is_equality) continue;
      if (other.coefficients != c.coefficients) continue;
      other.constant = std::min(other.constant, c.constant);
      return;
    }
    active_.push_back(c);
  }

  // An equality's smallest coefficient, else the variable that makes the fewest constraints and loses no rounding.
  std::size_t choose_variable() const {
    struct Side {
      int count = 0;
      bool scaled = false;
    };
    std::array<std::array<Side, 2>, kMaxVariables> sides{};
    std::uint64_t present = 0;
    std::pair<std::int64_t, std::size_t> best{kInt64Max, 0};
    for (const Constraint& c : active_) {
      present |= c.variables;
      for_each_bit(c.variables, [&](std::size_t i) {
        Side& side = sides[i][c.coefficients[i] > 0 ? 1 : 0];
        ++side.count;
        side.scaled |= std::abs(c.coefficients[i]) > 1;
        if (c.is_equality) best = std::min(best, {kInt64Min + std::abs(c.coefficients[i]), i});
      });
    }
    for_each_bit(present, [&](std::size_t i) {
      const auto& [upper, lower] = sides[i];
      const int lossy = upper.scaled && lower.scaled ? kLossyPenalty : 0;
      best = std::min(best, {upper.count * lower.count - upper.count - lower.count + lossy, i});
    });
    return best.second;
  }

  void eliminate_one() {
    const std::size_t variable = choose_variable();
    budget_ -= std::ssize(active_);
    const auto involved =
        std::ranges::partition(active_, [&](const Constraint& c) { return c.coefficients[variable] == 0; });
    steps_.push_back({variable, retired_.size()});
    retired_.insert(retired_.end(), involved.begin(), involved.end());
    active_.erase(involved.begin(), involved.end());

    const auto group = std::span(retired_).subspan(steps_.back().first_retired);
    const Constraint& pivot = *std::ranges::min_element(
        group, {}, [&](const Constraint& c) { return std::pair(!c.is_equality, std::abs(c.coefficients[variable])); });
    const auto combine = [&](const Constraint& a, const Constraint& b) {
      if (const auto sum = cancel(a, b, variable)) add(*sum);
    };
    for (const Constraint& a : group) {
      if (pivot.is_equality) {
        combine(a, pivot);
      } else if (a.coefficients[variable] > 0 && active_.size() <= kMaxConstraints) {
        for (const Constraint& b : group) {
          if (b.coefficients[variable] < 0) combine(a, b);
        }
      }
    }
  }

  void back_substitute(Point& point) const {
    point.fill(0);
    std::size_t end = retired_.size();
    for (const auto [variable, first] : std::views::reverse(steps_)) {
      double low = -HUGE_VAL;
      double high = HUGE_VAL;
      for (const Constraint& c : std::span(retired_).subspan(first, end - first)) {
        const double limit = -value_at(point, c) / c.coefficients[variable];
        if (c.is_equality || c.coefficients[variable] > 0) low = std::max(low, limit);
        if (c.is_equality || c.coefficients[variable] < 0) high = std::min(high, limit);
      }
      const double whole_low = std::ceil(low - kTolerance);
      const double whole_high = std::floor(high + kTolerance);
      point[variable] = whole_low <= whole_high ? std::clamp(0.0, whole_low, whole_high) : low;
      end = first;
    }
  }

  std::int64_t& budget_;
  bool impossible_ = false;
  std::vector<Constraint> active_;
  std::vector<Constraint> retired_;
  std::vector<Step> steps_;
};

}  // namespace

Feasibility solve(std::span<const Constraint> system, Point& point, std::int64_t& budget) {
  return Eliminator(budget).run(system, point);
}

bool satisfies(const Point& point, const Constraint& constraint) {
  const double value = value_at(point, constraint);
  return value >= -kTolerance && (!constraint.is_equality || value <= kTolerance);
}

}  // namespace slicewise
