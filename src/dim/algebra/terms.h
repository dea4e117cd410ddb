// The normal form. A Dim is a constant plus a Sum; a Sum is a sorted combination of Atoms.
// Both are hash-consed, so equal forms are equal pointers.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "dim/algebra/interval.h"
#include "slicewise/dim.h"
#include "support/containers.h"

namespace slicewise {

using Dims = SmallVector<Dim>;
/// Holds when any of its conditions does.
using Clause = SmallVector<Condition, 3>;

/// An expression's values at fixed trial points, one bit of a Lanes mask for each.
using Samples = std::array<std::int64_t, 64>;
using Lanes = std::uint64_t;

/// Names one state of the facts. What was computed from them is valid while it stays.
using Version = std::uint64_t;

template <class T>
struct Cached {
  T value{};
  Version version = 0;
};

struct Traits {
  std::uint64_t symbol_bits = 0;  ///< A bit for each symbol, modulo 64.
  std::uint32_t size = 0;         ///< Atoms, counted as often as the text shows them.
  std::uint16_t depth = 0;
  bool piecewise = false;  ///< Has a min, max or select.
  bool divides = false;
  bool unbacked = false;  ///< Has a symbol that is no input's.

  void absorb(const Traits& part) {
    symbol_bits |= part.symbol_bits;
    size += part.size;
    depth = std::max(depth, part.depth);
    piecewise |= part.piecewise;
    divides |= part.divides;
    unbacked |= part.unbacked;
  }
};

enum class Kind : std::uint8_t {
  Symbol,
  Product,   ///< Of two or more other atoms, sorted.
  Quotient,  ///< operands[0] // operands[1]
  Min,
  Max,
  Select,  ///< operands[1] if operands[0] has `relation` else operands[2]
};

struct Atom {
  Kind kind = Kind::Symbol;
  Relation relation = Relation::NonNegative;
  std::span<const Dim> operands;
  std::uint32_t id = 0;      ///< Order of creation.
  std::uint32_t symbol = 0;  ///< Index into the context's symbols.
  Traits traits;
  Dim self;

  mutable Interval learned;
  mutable std::optional<Dim> replacement;  ///< A simpler expression that the facts make equal.
  mutable Cached<Interval> range;
  mutable Cached<Dim> simplified;
  mutable const Samples* samples = nullptr;

  Condition condition() const { return {operands[0], relation}; }
  bool is_extreme() const { return kind == Kind::Min || kind == Kind::Max; }
  bool is_piecewise() const { return is_extreme() || kind == Kind::Select; }
  /// The divisor of a quotient by a constant, else 0.
  std::int64_t constant_divisor() const { return kind == Kind::Quotient ? operands[1].constant().value_or(0) : 0; }
  /// The values among which a min, max or select chooses.
  std::span<const Dim> branches() const { return operands.subspan(kind == Kind::Select ? 1 : 0); }
  std::span<const Dim> factors() const { return kind == Kind::Product ? operands : std::span(&self, 1); }
};

struct Term {
  std::int64_t coefficient = 0;
  const Atom* atom = nullptr;

  Dim dim() const { return atom->self * coefficient; }
  friend bool operator==(const Term&, const Term&) = default;
};

struct Sum {
  Context* context = nullptr;  ///< Null only in the unknown Dim.
  std::span<const Term> terms;
  std::uint32_t id = 0;
  Traits traits;

  mutable Cached<Dim> simplified;
  mutable Cached<Dim> shortened;
  mutable std::int64_t shortened_offset = 0;
};

inline std::span<const Term> terms_of(Dim dim) {
  return dim.is_constant() ? std::span<const Term>() : dim.sum()->terms;
}
inline Traits traits_of(Dim dim) { return dim.is_constant() ? Traits() : dim.sum()->traits; }
inline Context* context_of(Dim dim) { return dim.is_constant() ? nullptr : dim.sum()->context; }
inline Dim without_offset(Dim dim) { return {dim.sum(), 0}; }

/// The atom, if `dim` is exactly one.
inline const Atom* as_atom(Dim dim) {
  const auto terms = terms_of(dim);
  return terms.size() == 1 && terms[0].atom->self == dim ? terms[0].atom : nullptr;
}

/// The only term whose atom passes `test`, or null if there are none or several.
template <class Test>
const Term* only_term(Dim dim, const Test& test) {
  const Term* found = nullptr;
  for (const Term& term : terms_of(dim)) {
    if (!std::invoke(test, *term.atom)) continue;
    if (found != nullptr) return nullptr;
    found = &term;
  }
  return found;
}

using Atoms = SmallVector<const Atom*, 8>;
/// Adds each atom of `dim` that `atoms` lacks, outer ones first.
void collect_atoms(Dim dim, Atoms& atoms);
Atoms symbols_of(std::span<const Condition> conditions);
Atoms symbols_of(Dim dim);
bool mentions(Dim dim, const Atom& atom);

/// The greatest common divisor of the coefficients, the offset aside.
std::int64_t content(Dim dim);
/// Divides each coefficient, which must be a multiple, and rounds the offset down.
Dim divide_terms(Dim dim, std::int64_t divisor);
/// The polynomial q with `dividend == q * divisor`, if there is one.
std::optional<Dim> divide_exactly(Dim dividend, Dim divisor);

/// Bounds that the facts give without a proof.
Interval range(Dim dim);
Interval range(const Atom& atom);

/// `atom`'s operation applied to other operands.
Dim rebuild(const Atom& atom, std::span<const Dim> operands);

/// `dim` with each of its outermost atoms passed through `map`.
template <class Map>
Dim map_terms(Dim dim, const Map& map) {
  if (context_of(dim) == nullptr) return dim;
  Dims mapped;
  bool changed = false;
  for (const Term& term : terms_of(dim)) {
    mapped.push_back(map(*term.atom));
    changed |= mapped.back() != term.atom->self;
  }
  if (!changed) return dim;
  Dim total = dim.offset();
  for (std::size_t i = 0; i < mapped.size(); ++i)
    total = detail::add_scaled(total, mapped[i], terms_of(dim)[i].coefficient);
  return total;
}

/// Rebuilds `dim` from the leaves up. Where `replace` answers for an atom, its answer stands.
Dim transform(Dim dim, const std::function<std::optional<Dim>(const Atom&)>& replace);

/// The same expression over `target`'s symbols of the same names, made as needed.
Dim copy_into(Context& target, Dim dim);

/// The same value under the facts as they are now: cheap, and cached until they change.
Dim simplify(Dim dim);
/// Whether `simplify` is known to leave it as it is, with the facts at `version`.
inline bool is_simplest(Dim dim, Version version) {
  return dim.is_constant() ||
         (dim.sum()->simplified.version == version && dim.sum()->simplified.value == without_offset(dim));
}
/// Whether evaluating it, as Python would, never divides by 0.
bool is_defined(Dim dim);
/// Proofs leave a quotient by 0 open, so a formula may hold one whose value does not matter. This one always evaluates.
Dim guard_divisors(Dim dim);
/// The same condition in its normal form; a constant one if bounds decide it.
Condition normalize(Condition condition);

}  // namespace slicewise
