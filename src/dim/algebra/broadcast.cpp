#include "dim/algebra/broadcast.h"

#include <bit>

namespace slicewise {
namespace {

// Masks and position tables bring three sizes together, and proofs then find which one wins.
constexpr int kWideChain = 4;
// The cases of a min or max are cheaper, and clamps make more of them.
constexpr int kWideExtreme = 6;

int symbol_count(std::uint64_t symbol_bits) { return std::popcount(symbol_bits); }

// The atom, if `dim` is `rest if size == 1 else size`.
const Atom* as_link(Dim dim) {
  const Atom* atom = as_atom(dim);
  const bool is_link = atom != nullptr && atom->kind == Kind::Select && atom->relation == Relation::Zero &&
                       atom->operands[0] == atom->operands[2] - 1;
  return is_link ? atom : nullptr;
}

}  // namespace

Dims broadcast_operands(Dim dim) {
  Dims operands;
  while (const Atom* link = as_link(dim)) {
    operands.push_back(link->operands[2]);
    dim = link->operands[1];
  }
  operands.push_back(dim);
  return operands;
}

bool is_wide_broadcast(Dim size, Dim rest) {
  if (symbol_count(traits_of(size).symbol_bits | traits_of(rest).symbol_bits) < kWideChain) return false;
  for (int length = 2; length < kWideChain; ++length) {
    const Atom* link = as_link(rest);
    if (link == nullptr) return false;
    rest = link->operands[1];
  }
  return true;
}

bool is_wide_choice(const Atom& atom) {
  if (symbol_count(atom.traits.symbol_bits) < kWideChain) return false;
  if (atom.is_extreme())
    return std::ssize(atom.operands) >= kWideExtreme && symbol_count(atom.traits.symbol_bits) >= kWideExtreme;
  return as_link(atom.self) != nullptr && is_wide_broadcast(atom.operands[2], atom.operands[1]);
}

bool has_wide_choice(Dim dim) {
  const Traits traits = traits_of(dim);
  if (!traits.piecewise || symbol_count(traits.symbol_bits) < kWideChain) return false;
  return std::ranges::any_of(terms_of(dim), [](const Term& term) {
    return is_wide_choice(*term.atom) ||
           std::ranges::any_of(term.atom->operands, [](Dim operand) { return has_wide_choice(operand); });
  });
}

bool has_wide_choice(const Clause& clause) {
  return std::ranges::any_of(clause, [](const Condition& condition) { return has_wide_choice(condition.value); });
}

std::optional<Dim> broadcast_widely(Dim a, Dim b) {
  if (!traits_of(a).piecewise && !traits_of(b).piecewise) return std::nullopt;
  if (symbol_count(traits_of(a).symbol_bits | traits_of(b).symbol_bits) < kWideChain) return std::nullopt;
  if (range(a).low >= 1 && range(b).low >= 1)
    return has_wide_choice(a) || has_wide_choice(b) ? std::optional(max(a, b)) : std::nullopt;

  // If b is not 1 it is the result. If it is, so is each of its sizes, which a can then do without.
  Dims sizes = broadcast_operands(b);
  const Dims others = broadcast_operands(a);
  for (const Dim size : others) push_unique(sizes, size);
  if (std::ssize(sizes) < kWideChain) return std::nullopt;
  if (std::ranges::all_of(sizes, [&](Dim size) { return contains(others, size); })) return a;
  // A size that is never 1 is the result, which a proof finds.
  if (!range(a).contains(1) || !range(b).contains(1)) return std::nullopt;
  Dim chain = sizes.back();
  for (std::size_t i = sizes.size() - 1; i-- > 0;) chain = select(equal(sizes[i], 1), chain, sizes[i]);
  return chain;
}

}  // namespace slicewise
