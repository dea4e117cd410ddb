#include "dim/prove/periodic.h"

#include <bit>
#include <numeric>

#include "dim/algebra/context.h"

namespace slicewise {
namespace {

// Above the product of the strides in any usual network.
constexpr std::int64_t kLongestPeriod = 4096;
// With every number at most this, no sum of a formula's terms over one period leaves int64.
constexpr std::int64_t kLargestNumber = std::int64_t{1} << 18;

// f(n + period) == f(n) + growth
struct Periodic {
  std::vector<std::int64_t> values;  // From f(0), for one period.
  std::int64_t growth = 0;

  std::int64_t period() const { return std::ssize(values); }
  std::int64_t at(std::int64_t n) const {
    return values[static_cast<std::size_t>(n % period())] + n / period() * growth;
  }
};

bool is_small(std::int64_t number) { return -kLargestNumber <= number && number <= kLargestNumber; }

// The function `f`, which repeats with `period`, over its shortest period.
template <class Function>
std::optional<Periodic> tabulate(std::int64_t period, const Function& f) {
  if (period > kLongestPeriod) return std::nullopt;
  Periodic table{.values = {}, .growth = f(period) - f(0)};
  for (std::int64_t n = 0; n < period; ++n) table.values.push_back(f(n));
  if (!is_small(table.growth) || !std::ranges::all_of(table.values, is_small)) return std::nullopt;
  for (std::int64_t shorter = 1; shorter < period; ++shorter) {
    if (period % shorter != 0) continue;
    const std::int64_t growth = table.at(shorter) - table.at(0);
    std::int64_t n = 0;
    while (n < period && table.at(n + shorter) == table.at(n) + growth) ++n;
    if (n < period) continue;
    table.values.resize(static_cast<std::size_t>(shorter));
    table.growth = growth;
    break;
  }
  return table;
}

class Tabulator {
 public:
  Dim symbol() const { return symbol_->self; }
  /// The quotients met so far, inner ones first.
  const std::vector<std::pair<const Atom*, Periodic>>& quotients() const { return quotients_; }

  std::optional<Periodic> table_of(Dim dim) {
    const Traits traits = traits_of(dim);
    if (traits.piecewise || !std::has_single_bit(traits.symbol_bits) || !is_small(dim.offset())) return std::nullopt;
    std::optional<Periodic> total = Periodic{{dim.offset()}};
    for (const Term& term : terms_of(dim)) {
      const auto part = table_of(*term.atom);
      if (!part || !is_small(term.coefficient)) return std::nullopt;
      total = tabulate(std::lcm(total->period(), part->period()),
                       [&](std::int64_t n) { return total->at(n) + term.coefficient * part->at(n); });
      if (!total) return std::nullopt;
      context_of(dim)->steps_left -= total->period();
    }
    return total;
  }

 private:
  std::optional<Periodic> table_of(const Atom& atom) {
    if (atom.kind == Kind::Symbol) {
      if (symbol_ != nullptr && symbol_ != &atom) return std::nullopt;
      symbol_ = &atom;
      return Periodic{{0}, 1};
    }
    for (const auto& [known, table] : quotients_) {
      if (known == &atom) return table;
    }
    const std::int64_t divisor = atom.constant_divisor();
    if (divisor < 1 || !is_small(divisor)) return std::nullopt;
    const auto dividend = table_of(atom.operands[0]);
    if (!dividend) return std::nullopt;
    // It repeats once the dividend has grown by a multiple of the divisor.
    const std::int64_t period = dividend->period() * (divisor / std::gcd(divisor, dividend->growth));
    auto table = tabulate(period, [&](std::int64_t n) { return floor_quotient(dividend->at(n), divisor); });
    if (table) quotients_.emplace_back(&atom, *table);
    return table;
  }

  const Atom* symbol_ = nullptr;
  std::vector<std::pair<const Atom*, Periodic>> quotients_;
};

// The function as `scale*((slope*n + shift)//period) + f(0)`, if it has that form.
std::optional<Dim> as_one_quotient(const Periodic& f, Dim symbol) {
  std::int64_t scale = std::abs(f.growth);
  for (const std::int64_t value : f.values) scale = std::gcd(scale, value - f.at(0));
  if (scale == 0) return f.at(0);
  const std::int64_t slope = f.growth / scale;
  Interval shifts;
  for (std::int64_t n = 0; n < f.period(); ++n) {
    const std::int64_t least = (f.at(n) - f.at(0)) / scale * f.period() - slope * n;
    shifts = intersect(shifts, {least, least + f.period() - 1});
  }
  if (shifts.low > shifts.high) return std::nullopt;
  return floor_div(symbol * slope + shifts.low, f.period()) * scale + f.at(0);
}

bool differ_by_a_constant(const Periodic& a, const Periodic& b) {
  const auto is_parallel = [&](std::int64_t x, std::int64_t y) { return x - a.at(0) == y - b.at(0); };
  return a.growth == b.growth && std::ranges::equal(a.values, b.values, is_parallel);
}

}  // namespace

std::optional<Dim> collapse_divisions(Dim dim) {
  Tabulator tabulator;
  const auto whole = tabulator.table_of(dim);
  if (!whole) return std::nullopt;
  if (const auto plain = as_one_quotient(*whole, tabulator.symbol())) return plain;
  // Rounding to the same grids again gives what an earlier step gave.
  for (const auto& [quotient, table] : tabulator.quotients()) {
    if (quotient->traits.depth < traits_of(dim).depth && differ_by_a_constant(*whole, table))
      return quotient->self + (whole->at(0) - table.at(0));
  }
  return std::nullopt;
}

bool tests_remainder(const Condition& condition) {
  const auto table = traits_of(condition.value).divides ? Tabulator().table_of(condition.value) : std::nullopt;
  return table && table->growth == 0;
}

std::optional<RemainderRun> remainders_where(std::span<const Condition> conditions) {
  Tabulator tabulator;
  std::optional<Periodic> holds = Periodic{{1}};
  for (const Condition& condition : conditions) {
    const auto table = traits_of(condition.value).divides ? tabulator.table_of(condition.value) : std::nullopt;
    if (!table || table->growth != 0) return std::nullopt;
    holds = tabulate(std::lcm(holds->period(), table->period()), [&](std::int64_t n) {
      return std::int64_t{holds->at(n) == 1 && condition.holds_at(table->at(n))};
    });
    if (!holds) return std::nullopt;
  }
  std::optional<RemainderRun> run;
  for (std::int64_t n = 1; n <= holds->period(); ++n) {
    if (holds->at(n) <= holds->at(n - 1)) continue;
    if (run) return std::nullopt;
    run = {tabulator.symbol(), holds->period(), n % holds->period(), std::ranges::count(holds->values, 1)};
  }
  return run;
}

}  // namespace slicewise
