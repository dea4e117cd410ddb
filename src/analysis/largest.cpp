#include "analysis/largest.h"

namespace slicewise {
namespace {

// Trying every pair for every term takes cubic time.
constexpr std::size_t kMostPairedTerms = 32;

// With each size that cannot be 0 counted from 1, a polynomial without a negative coefficient is never negative.
bool is_never_negative(Dim dim) {
  const auto from_least = [](const Atom& atom) -> std::optional<Dim> {
    if (atom.kind == Kind::Product) return std::nullopt;
    return atom.kind == Kind::Symbol ? atom.self + int{proves(at_least(atom.self, 1))} : atom.self;
  };
  const Dim shifted = transform(dim, from_least);
  const auto is_size = [](Dim factor) { return as_atom(factor)->kind == Kind::Symbol && range(factor).low >= 0; };
  const auto adds = [&](const Term& term) {
    return term.coefficient > 0 && std::ranges::all_of(term.atom->factors(), is_size);
  };
  const bool is_polynomial = !traits_of(dim).piecewise && !traits_of(dim).divides && !shifted.is_unknown();
  return (is_polynomial && shifted.offset() >= 0 && std::ranges::all_of(terms_of(shifted), adds)) ||
         proves(at_least(dim, 0));
}

// The larger of two is at least their mean.
bool is_below_a_mean(Dim term, std::span<const Dim> others) {
  for (std::size_t i = 0; i < others.size(); ++i) {
    for (std::size_t k = 0; k < i; ++k) {
      if (others[i] != term && others[k] != term && is_never_negative(others[i] + others[k] - 2 * term)) return true;
    }
  }
  return false;
}

}  // namespace

Dim largest(const std::vector<Dim>& terms) {
  std::vector<Dim> kept;
  for (const Dim term : terms) {
    if (std::ranges::any_of(kept, [&](Dim other) { return is_never_negative(other - term); })) continue;
    std::erase_if(kept, [&](Dim other) { return is_never_negative(term - other); });
    kept.push_back(term);
  }
  for (std::size_t i = kept.size(); i-- > 0 && kept.size() <= kMostPairedTerms;) {
    if (is_below_a_mean(kept[i], kept)) kept.erase(kept.begin() + static_cast<std::ptrdiff_t>(i));
  }
  // A size that every term has is written once.
  Dim common = 1;
  for (const Atom* symbol : kept.size() > 1 ? symbols_of(kept[0]) : Atoms()) {
    const auto divides = [&](Dim term) { return divide_exactly(term, symbol->self).has_value(); };
    if (!proves(at_least(symbol->self, 0)) || !std::ranges::all_of(kept, divides)) continue;
    common = common * symbol->self;
    for (Dim& term : kept) term = *divide_exactly(term, symbol->self);
  }
  Dim result = kept.empty() ? 0 : kept[0];
  for (const Dim term : kept) result = max(result, term);
  return common * result;
}

}  // namespace slicewise
