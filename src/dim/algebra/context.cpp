#include "dim/algebra/context.h"

#include <boost/container_hash/hash.hpp>

#include "dim/algebra/broadcast.h"
#include "dim/text/parse.h"
#include "support/text.h"

namespace slicewise {

namespace {

// A chain of broadcasts prints without brackets, so it may be longer than other formulas are deep.
// It still has to stay within the 200 levels that the parser reads.
constexpr std::size_t kLinksPerLevel = 3;

// Memory counts as work, so that the budget bounds it too.
constexpr std::int64_t kStepsPerNewSum = 20;
constexpr std::int64_t kStepsPerNewAtom = 80;

bool adds_a_level(const Atom& atom) {
  const bool is_link = atom.kind == Kind::Select && is_wide_broadcast(atom.operands[2], atom.operands[1]) &&
                       atom.condition() == equal(atom.operands[2], 1) &&
                       traits_of(atom.operands[2]).depth < atom.traits.depth;
  return !is_link || broadcast_operands(atom.operands[1]).size() % kLinksPerLevel == 0;
}

}  // namespace

constinit const Sum detail::kUnknownSum{};

std::size_t ClauseHash::operator()(const Clause& clause) const {
  std::size_t seed = 0;
  for (const Condition& c : clause)
    boost::hash_combine(seed, std::hash<Dim>()(c.value) * 3 + static_cast<int>(c.relation));
  return seed;
}

std::size_t Context::SameForm::operator()(const Sum* sum) const {
  std::size_t seed = 0;
  for (const Term& term : sum->terms) {
    boost::hash_combine(seed, (std::size_t{term.atom->id} << 32U) + static_cast<std::size_t>(term.coefficient));
  }
  return seed;
}

std::size_t Context::SameForm::operator()(const Atom* atom) const {
  auto seed = static_cast<std::size_t>(atom->kind);
  for (const Dim operand : atom->operands) boost::hash_combine(seed, std::hash<Dim>()(operand));
  return seed;
}

bool Context::SameForm::operator()(const Sum* a, const Sum* b) const { return std::ranges::equal(a->terms, b->terms); }

bool Context::SameForm::operator()(const Atom* a, const Atom* b) const {
  return a->kind == b->kind && a->relation == b->relation && std::ranges::equal(a->operands, b->operands);
}

Dim Context::intern_sum(std::span<const Term> terms, std::int64_t offset) {
  if (terms.empty()) return offset;
  steps_left -= 1 + std::ssize(terms) / 2;
  Sum sum{.context = this, .terms = terms};
  if (const auto found = sums_.find(&sum); found != sums_.end()) return {*found, offset};
  for (const Term& term : terms) {
    if (term.coefficient == kInt64Min) return Dim::unknown();  // It could not be negated.
    sum.traits.absorb(term.atom->traits);
  }
  if (sum.traits.size > kMaxExpressionSize) return Dim::unknown();
  steps_left -= kStepsPerNewSum + std::ssize(terms);
  sum.terms = arena.copy(terms);
  sum.id = next_id_++;
  const Sum* stored = arena.make(sum);
  sums_.insert(stored);
  return {stored, offset};
}

Dim Context::intern_atom(Kind kind, std::span<const Dim> operands, Relation relation) {
  Atom atom{.kind = kind, .relation = relation, .operands = operands};
  if (const auto found = atoms_.find(&atom); found != atoms_.end()) return (*found)->self;
  atom.traits = {.size = 1, .piecewise = atom.is_piecewise(), .divides = kind == Kind::Quotient};
  for (const Dim operand : operands) {
    if (operand.is_unknown()) return operand;
    atom.traits.absorb(traits_of(operand));
  }
  if (adds_a_level(atom)) ++atom.traits.depth;
  if (atom.traits.depth > kMaxExpressionDepth || atom.traits.size > kMaxExpressionSize) return Dim::unknown();
  atom.operands = arena.copy(operands);
  const Atom* stored = add_atom(atom);
  atoms_.insert(stored);
  return stored->self;
}

Atom* Context::add_atom(Atom atom) {
  steps_left -= kStepsPerNewAtom;
  atom.id = next_id_++;
  Atom* stored = arena.make(atom);
  const Term term{1, stored};
  stored->self = intern_sum({&term, 1}, 0);
  return stored;
}

Dim Context::add_symbol(std::string name, Interval bounds, bool unbacked) {
  const auto index = static_cast<std::uint32_t>(symbols_.size());
  const Traits traits{.symbol_bits = std::uint64_t{1} << (index % 64), .size = 1, .unbacked = unbacked};
  const Atom* atom = add_atom({.symbol = index, .traits = traits, .learned = bounds});
  symbols_.push_back({std::move(name), atom, bounds});
  return atom->self;
}

Dim Context::unbacked_symbol(std::string name, Interval bounds) { return add_symbol(std::move(name), bounds, true); }

Dim Context::symbol(std::string_view name, Interval bounds) {
  if (const auto known = find_symbol(name, bounds.low < 0)) return *known;
  const Dim dim = add_symbol(std::string(name), bounds, false);
  named_[bounds.low < 0 ? 1 : 0].emplace(symbols_.back().name, dim);
  return dim;
}

std::optional<Dim> Context::find_symbol(std::string_view name, bool is_signed) const {
  const auto& named = named_[is_signed ? 1 : 0];
  const auto found = named.find(name);
  return found == named.end() ? std::nullopt : std::optional(found->second);
}

Symbols::Symbols() : context_(std::make_unique<Context>()) {}
Symbols::~Symbols() = default;

Dim Symbols::size(std::string_view name) { return context_->symbol(name, kSizes); }
Dim Symbols::integer(std::string_view name) { return context_->symbol(name, kSignedSizes); }

Dim Symbols::parse(std::string_view text) {
  return parse_dim(plain_signs(text), [&](std::string_view name) {
    return !context_->find_symbol(name) && context_->find_symbol(name, true) ? integer(name) : size(name);
  });
}

void Symbols::assume(const Condition& condition) {
  if (!context_->facts.assume({condition})) fail("{} contradicts what is known", to_string(condition));
}

}  // namespace slicewise
