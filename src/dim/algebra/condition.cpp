// Conditions and their normal form.
#include "dim/algebra/context.h"

namespace slicewise {
namespace {

// At least 0 exactly where the condition holds.
Dim margin(const Condition& c) { return c.relation == Relation::NonNegative ? c.value : indicator(c) - 1; }

std::optional<bool> decide_by_range(const Condition& c, Interval bounds) {
  if (c.relation == Relation::NonNegative) {
    return bounds.low >= 0 || bounds.high < 0 ? std::optional(bounds.low >= 0) : std::nullopt;
  }
  return !bounds.contains(0) || bounds.is_point() ? std::optional(c.holds_at(bounds.low)) : std::nullopt;
}

// With one sign ruled out, `== 0` and `!= 0` are inequalities, which prove more.
std::optional<Condition> as_inequality(const Condition& c, Interval bounds) {
  if (c.relation == Relation::NonNegative || (bounds.low != 0 && bounds.high != 0)) return std::nullopt;
  const Dim magnitude = bounds.low == 0 ? c.value : -c.value;
  return c.relation == Relation::Zero ? at_most(magnitude, 0) : at_least(magnitude, 1);
}

std::optional<Condition> reduce_coefficients(const Condition& c) {
  const bool inequality = c.relation == Relation::NonNegative;
  if (!inequality && terms_of(c.value)[0].coefficient < 0) return Condition{-c.value, c.relation};
  const std::int64_t common = content(c.value);
  if (common == 1) return std::nullopt;
  if (!inequality && c.value.offset() % common != 0) return Condition::of(c.relation == Relation::NonZero);
  return Condition{divide_terms(c.value, common), c.relation};
}

// A positive factor of every term changes no sign.
std::optional<Condition> cancel_positive_factor(const Condition& c) {
  const std::int64_t strict = c.relation == Relation::NonNegative && c.value.offset() == -1 ? 1 : 0;
  const Atom& last = *terms_of(c.value).back().atom;
  if (c.value.offset() + strict != 0 || last.kind != Kind::Product) return std::nullopt;
  for (const Dim factor : last.factors()) {
    if (range(factor).low < 1) continue;
    if (const auto rest = divide_exactly(c.value + strict, factor)) return Condition{*rest - strict, c.relation};
  }
  return std::nullopt;
}

// n//d + r >= 0 exactly when n + d*r >= 0.
std::optional<Condition> clear_division(const Condition& c) {
  const Term* term = only_term(c.value, [](const Atom& atom) { return atom.traits.divides; });
  if (c.relation != Relation::NonNegative || term == nullptr || std::abs(term->coefficient) != 1) return std::nullopt;
  const std::int64_t divisor = term->atom->constant_divisor();
  if (divisor == 0) return std::nullopt;
  const Dim scaled = (c.value - term->dim()) * divisor;
  const Dim dividend = term->atom->operands[0];
  return Condition{term->coefficient > 0 ? scaled + dividend : scaled + (divisor - 1) - dividend};
}

// A test of `a if c else b`, with a and b constants, is c or its opposite.
std::optional<Condition> unwrap_select(const Condition& c) {
  const Term term = terms_of(c.value)[0];
  if (terms_of(c.value).size() != 1 || term.atom->kind != Kind::Select) return std::nullopt;
  const auto holds = [&](Dim branch) {
    return Condition{branch * term.coefficient + c.value.offset(), c.relation}.constant();
  };
  const auto then = holds(term.atom->operands[1]);
  const auto otherwise = holds(term.atom->operands[2]);
  if (!then || !otherwise) return std::nullopt;
  if (*then == *otherwise) return Condition::of(*then);
  return *then ? term.atom->condition() : !term.atom->condition();
}

}  // namespace

Condition detail::compare(Dim a, Dim b, std::int64_t margin, Relation relation) {
  const Dim difference = without_offset(a) - without_offset(b);
  if (difference.is_unknown()) return {difference, relation};
  // A sentinel such as INT64_MAX may push the offset past int64, where no sum that fits can make up for it.
  const Wide offset = std::clamp<Wide>(Wide{a.offset()} - b.offset() - margin, kInt64Min + 1, kInt64Max);
  return {Dim(difference.sum(), static_cast<std::int64_t>(offset)), relation};
}

Condition both(const Condition& a, const Condition& b) { return {min(margin(a), margin(b))}; }
Condition either(const Condition& a, const Condition& b) { return {max(margin(a), margin(b))}; }

Condition normalize(Condition condition) {
  const Context* context = context_of(condition.value);
  if (context != nullptr && context->facts.may_replace_in(condition.value)) condition.value = simplify(condition.value);
  while (!condition.value.is_unknown()) {
    if (const auto holds = condition.constant()) return Condition::of(*holds);
    const Interval bounds = range(condition.value);
    if (const auto holds = decide_by_range(condition, bounds)) return Condition::of(*holds);
    auto next = as_inequality(condition, bounds);
    for (const auto step : {reduce_coefficients, cancel_positive_factor, clear_division, unwrap_select}) {
      if (!next) next = step(condition);
    }
    if (!next || next->value.is_unknown()) break;
    condition = *next;
  }
  return condition;
}

}  // namespace slicewise
