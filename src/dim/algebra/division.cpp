// Floor division in normal form. Modulo and the other roundings are written with it.
#include <numeric>

#include "dim/algebra/context.h"
#include "dim/prove/periodic.h"

namespace slicewise {
namespace {

// Taking whole multiples out, as in 3*q//2 == q + q//2, writes q twice. Along a chain of divisions that would double
// the formula at each step, so it stops at this depth.
constexpr std::uint16_t kDeepestSplit = 1;

Dim quotient_atom(Dim dividend, Dim divisor) {
  Context* context = context_of(dividend.is_constant() ? divisor : dividend);
  if (context == nullptr) return Dim::unknown();
  const Dim atom = context->intern_atom(Kind::Quotient, std::array{dividend, divisor});
  const Interval bounds = range(atom);
  return bounds.is_point() ? bounds.low : atom;
}

// Needs divisor > 1, no coefficient that is a multiple of it, and an offset from 0 to divisor - 1.
Dim divide_remainder(Dim rest, std::int64_t divisor) {
  if (rest.is_unknown()) return rest;
  if (rest.is_constant()) return 0;
  if (const std::int64_t common = std::gcd(content(rest), divisor); common > 1) {
    return floor_div(divide_terms(rest, common), divisor / common);
  }

  const Term* inner = only_term(rest, [](const Atom& atom) { return atom.constant_divisor() != 0; });
  const Term& lead = inner != nullptr ? *inner : terms_of(rest)[0];
  // -x // d == -((x + d - 1) // d)
  if (lead.coefficient < 0) return -floor_div(divisor - 1 - rest, divisor);

  // (x//a + k) // d == (x + a*k) // (a*d)
  if (inner != nullptr && inner->coefficient == 1) {
    const Dim a = inner->atom->operands[1];
    const Dim merged = floor_div(inner->atom->operands[0] + a * (rest - inner->dim()), a * divisor);
    if (!merged.is_unknown()) return merged;
  }

  // Division keeps order, so it moves inside a min or max.
  if (terms_of(rest).size() == 1 && lead.atom->is_extreme()) {
    Dims operands;
    for (const Dim operand : lead.atom->operands) {
      operands.push_back(floor_div(operand * lead.coefficient + rest.offset(), divisor));
    }
    return rebuild(*lead.atom, operands);
  }
  const Dim quotient = quotient_atom(rest, divisor);
  return traits_of(rest).depth > kDeepestSplit ? collapse_divisions(quotient).value_or(quotient) : quotient;
}

Dim divide_by_constant(Dim dividend, std::int64_t divisor) {
  Dim whole = floor_quotient(dividend.offset(), divisor);
  Dim rest = (dividend.offset() % divisor) + (dividend.offset() % divisor < 0 ? divisor : 0);
  const bool is_deep = traits_of(dividend).divides && traits_of(dividend).depth > kDeepestSplit;
  for (const auto [coefficient, atom] : terms_of(dividend)) {
    const std::int64_t multiples = is_deep && coefficient % divisor != 0 ? 0 : coefficient / divisor;
    whole = detail::add_scaled(whole, atom->self, multiples);
    rest = detail::add_scaled(rest, atom->self, coefficient - multiples * divisor);
  }
  return whole + divide_remainder(rest, divisor);
}

Dim divide_by_symbolic(Dim dividend, Dim divisor) {
  if (const auto exact = divide_exactly(dividend, divisor)) return *exact;
  // Wherever the quotient exists the divisor is not 0, so its factors cancel.
  for (const Dim factor : terms_of(divisor)[0].atom->factors()) {
    const auto top = divide_exactly(dividend, factor);
    const auto bottom = top ? divide_exactly(divisor, factor) : std::nullopt;
    if (bottom) return floor_div(*top, *bottom);
  }
  if (dividend.offset() != kInt64Min && divisor.offset() != kInt64Min) {
    const std::int64_t common =
        std::gcd(std::gcd(content(dividend), dividend.offset()), std::gcd(content(divisor), divisor.offset()));
    return quotient_atom(divide_terms(dividend, common), divide_terms(divisor, common));
  }
  return Dim::unknown();
}

}  // namespace

Dim detail::floor_divide(Dim a, Dim b) {
  if (a.is_unknown() || b.is_unknown() || b == 0) return Dim::unknown();
  if (!b.is_constant()) return divide_by_symbolic(a, b);
  return b.offset() < 0 ? floor_div(-a, -b) : divide_by_constant(a, b.offset());
}

Dim trunc_div(Dim a, Dim b) {
  if (proves(at_least(b, 0)) && proves(at_least(a, 0))) return floor_div(a, b);
  const Dim down = floor_div(a, b);
  const Dim up = ceil_div(a, b);
  return max(down, min(up, 0));
}

bool is_defined(Dim dim) {
  if (!traits_of(dim).divides) return true;
  return std::ranges::all_of(terms_of(dim), [](const Term& term) {
    const Atom& atom = *term.atom;
    const auto is_defined_if = [&](const Condition& condition, Dim branch) {
      if (!traits_of(branch).divides) return true;
      Facts& facts = context_of(atom.self)->facts;
      const Facts::Scope scope(facts);
      return !facts.assume({condition}) || is_defined(branch);
    };
    if (atom.kind == Kind::Quotient && !proves(not_equal(atom.operands[1], 0))) return false;
    if (std::ranges::all_of(atom.operands, is_defined)) return true;
    return atom.kind == Kind::Select && is_defined(atom.operands[0]) &&
           is_defined_if(atom.condition(), atom.operands[1]) && is_defined_if(!atom.condition(), atom.operands[2]);
  });
}

Dim guard_divisors(Dim dim) {
  if (is_defined(dim)) return dim;
  return transform(dim, [](const Atom& atom) -> std::optional<Dim> {
    if (atom.kind != Kind::Quotient || proves(not_equal(atom.operands[1], 0))) return std::nullopt;
    const Dim divisor = guard_divisors(atom.operands[1]);
    return floor_div(guard_divisors(atom.operands[0]), select(equal(divisor, 0), 1, divisor));
  });
}

}  // namespace slicewise
