// Sums and products of atoms, and exact division.
#include <numeric>

#include "dim/algebra/context.h"

namespace slicewise {
namespace {

using Terms = SmallVector<Term, 8>;

// Each step finds one term of the quotient. A longer quotient would be no simpler than the division.
constexpr int kMaxDivisionSteps = 64;
// A product of sums is multiplied out, and each term of it holds several atoms.
constexpr std::size_t kMaxProductTerms = kMaxExpressionSize / 16;

bool older(Dim a, Dim b) { return as_atom(a)->id < as_atom(b)->id; }

std::span<const Dim> factors_of(const Term& term) {
  return term.atom != nullptr ? term.atom->factors() : std::span<const Dim>();
}

Dim monomial(Context& context, std::span<const Dim> sorted_factors) {
  if (sorted_factors.size() <= 1) return sorted_factors.empty() ? 1 : sorted_factors[0];
  return context.intern_atom(Kind::Product, sorted_factors);
}

Dim times_atom(Dim dim, const Atom& atom) {
  Dim total = atom.self * dim.offset();
  for (const Term& term : terms_of(dim)) {
    Dims factors;
    std::ranges::merge(term.atom->factors(), atom.factors(), std::back_inserter(factors), older);
    total = detail::add_scaled(total, monomial(*context_of(dim), factors), term.coefficient);
  }
  return total;
}

// The greatest term by degree, then by factors. Multiplying keeps this order, which division needs.
Term leading_term(Dim dim) {
  if (dim.is_constant()) return {dim.offset(), nullptr};
  return std::ranges::max(terms_of(dim), [](const Term& a, const Term& b) {
    const auto x = a.atom->factors();
    const auto y = b.atom->factors();
    return x.size() != y.size() ? x.size() < y.size() : std::ranges::lexicographical_compare(y, x, older);
  });
}

}  // namespace

Dim detail::add_scaled(Dim a, Dim b, std::int64_t scale) {
  if (a.is_unknown() || b.is_unknown()) return Dim::unknown();
  const auto combined = [&](std::int64_t x, std::int64_t y, std::int64_t& out) {
    const Wide exact = x + Wide{y} * scale;
    out = static_cast<std::int64_t>(exact);
    return out == exact;
  };
  std::int64_t offset = 0;
  if (!combined(a.offset(), b.offset(), offset)) return Dim::unknown();
  if (b.is_constant() || scale == 0) return {a.sum(), offset};
  if (a.is_constant() && scale == 1) return {b.sum(), offset};

  Terms merged;
  const auto left = terms_of(a);
  auto next = left.begin();
  for (const Term& term : terms_of(b)) {
    for (; next != left.end() && next->atom->id < term.atom->id; ++next) merged.push_back(*next);
    std::int64_t present = 0;
    if (next != left.end() && next->atom == term.atom) {
      present = next->coefficient;
      ++next;
    }
    std::int64_t coefficient = 0;
    if (!combined(present, term.coefficient, coefficient)) return Dim::unknown();
    if (coefficient != 0) merged.push_back({coefficient, term.atom});
  }
  merged.insert(merged.end(), next, left.end());
  return context_of(b)->intern_sum(merged, offset);
}

Dim detail::multiply(Dim a, Dim b) {
  if (a.is_constant()) return add_scaled(0, b, a.offset());
  if (a.is_unknown() || b.is_unknown()) return Dim::unknown();
  if (terms_of(a).size() * terms_of(b).size() > kMaxProductTerms) return Dim::unknown();
  Dim total = add_scaled(0, a, b.offset());
  for (const Term& term : terms_of(b)) total = add_scaled(total, times_atom(a, *term.atom), term.coefficient);
  return total;
}

Dim product(std::span<const Dim> factors) {
  if (contains(factors, Dim(0))) return 0;
  return std::accumulate(factors.begin(), factors.end(), Dim(1), std::multiplies());
}

std::int64_t content(Dim dim) {
  std::int64_t divisor = 0;
  for (const Term& term : terms_of(dim)) divisor = std::gcd(divisor, term.coefficient);
  return divisor;
}

Dim divide_terms(Dim dim, std::int64_t divisor) {
  if (divisor == 1 || dim.is_unknown()) return dim;
  Terms terms(terms_of(dim));
  for (Term& term : terms) term.coefficient /= divisor;
  const std::int64_t offset = floor_quotient(dim.offset(), divisor);
  return terms.empty() ? offset : context_of(dim)->intern_sum(terms, offset);
}

std::optional<Dim> divide_exactly(Dim dividend, Dim divisor) {
  if (divisor.is_unknown() || divisor == 0) return std::nullopt;
  const Term lead = leading_term(divisor);
  Dim quotient = 0;
  for (int step = 0; step < kMaxDivisionSteps && !dividend.is_unknown(); ++step) {
    if (dividend == 0) return quotient;
    const Term top = leading_term(dividend);
    if (top.coefficient == kInt64Min || top.coefficient % lead.coefficient != 0) break;
    if (!std::ranges::includes(factors_of(top), factors_of(lead), older)) break;
    Dims factors;
    std::ranges::set_difference(factors_of(top), factors_of(lead), std::back_inserter(factors), older);
    const Dim part = product(factors) * (top.coefficient / lead.coefficient);
    quotient = quotient + part;
    dividend = dividend - part * divisor;
  }
  return std::nullopt;
}

}  // namespace slicewise
