#include "analysis/requirements.h"

#include "dim/algebra/broadcast.h"
#include "dim/prove/samples.h"
#include "support/progress.h"

namespace slicewise {
namespace {

// Comparing all pairs takes quadratic time; a longer list keeps some redundancy.
constexpr std::size_t kMostCompared = 48;
// Splitting a clause into its cases makes it plainer only while they are few and small.
constexpr std::size_t kMostCases = 6;
constexpr std::size_t kMostSymbolsSplit = 4;
constexpr std::uint32_t kLargestSplit = 40;
// Shortening the requirements may take a part of what inference may, and the last step always has a little left.
constexpr std::int64_t kSteps = kStepsPerModel / 4;
constexpr std::int64_t kStepsToFinish = kStepsPerModel / 20;

std::uint32_t size_of(const Clause& clause) {
  std::uint32_t size = 0;
  for (const Condition& condition : clause) size += traits_of(condition.value).size;
  return size;
}

// It has too many cases to be split or compared, so it is stated as it was learned.
bool is_tangled(const Clause& clause) {
  const auto is_piecewise = [](const Condition& condition) { return traits_of(condition.value).piecewise; };
  return has_wide_choice(clause) ||
         (std::ranges::any_of(clause, is_piecewise) && symbols_of(clause).size() > kMostSymbolsSplit);
}

bool is_unknown(const Clause& clause) {
  return std::ranges::any_of(clause, [](const Condition& condition) { return condition.value.is_unknown(); });
}

Clause copy_clause(Context& target, const Clause& clause) {
  Clause copy;
  for (const auto [value, relation] : clause) copy.push_back({copy_into(target, value), relation});
  return copy;
}

Lanes lanes_of(const Clause& clause) {
  Lanes lanes = 0;
  for (const Condition& condition : clause) lanes |= lanes_where(condition);
  return lanes;
}

// The same clause as several without min, max or select: one for each way in which those can go.
bool split_by_cases(const Clause& clause, std::vector<Clause>& cases) {
  Atoms atoms;
  for (const Condition& condition : clause) collect_atoms(condition.value, atoms);
  const auto choice = std::find_if(atoms.rbegin(), atoms.rend(), std::mem_fn(&Atom::is_piecewise));
  if (choice == atoms.rend()) {
    cases.push_back(clause);
    return cases.size() <= kMostCases;
  }
  const Atom& atom = **choice;
  const auto branches = atom.branches();
  for (std::size_t i = 0; i < branches.size(); ++i) {
    Clause unless;
    for (std::size_t other = 0; other < branches.size(); ++other) {
      if (other == i) continue;
      const Condition beaten =
          atom.kind == Kind::Max ? greater(branches[other], branches[i]) : less(branches[other], branches[i]);
      if (atom.is_extreme()) {
        unless.push_back(beaten);
      } else {
        unless.push_back(i == 0 ? !atom.condition() : atom.condition());
      }
    }
    for (const auto [value, relation] : clause) {
      unless.push_back(
          {transform(value,
                     [&](const Atom& part) { return &part == &atom ? std::optional(branches[i]) : std::nullopt; }),
           relation});
    }
    if (!proves_any(unless) && !split_by_cases(unless, cases)) return false;
  }
  return true;
}

// Takes from each choice the conditions that all the facts together make needless.
std::vector<Demand> tighten(Facts& facts, const std::vector<Demand>& demands) {
  std::vector<Demand> plain;
  for (const auto& [clause, node] : demands) {
    std::vector<Clause> cases;
    const bool may_split = size_of(clause) <= kLargestSplit && !is_tangled(clause);
    if (!may_split || !split_by_cases(clause, cases)) cases = {clause};
    for (const Clause& each : cases) plain.push_back({each, node});
  }
  if (std::ranges::all_of(plain, [](const Demand& demand) { return demand.clause.size() == 1; })) return plain;
  const Facts::Scope scope(facts);
  if (!std::ranges::all_of(demands, [&](const Demand& demand) { return facts.assume(demand.clause); })) return demands;
  for (auto& [clause, node] : plain) {
    if (is_tangled(clause)) continue;
    for (std::size_t i = 0; i < clause.size() && clause.size() > 1;) {
      Clause rest = clause;
      rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(i));
      if (proves_any(rest)) {
        clause = rest;
      } else {
        ++i;
      }
    }
  }
  return plain;
}

// Each in its shortest form given the simpler ones, and left out if they imply it.
std::vector<Demand> drop_implied(Facts& facts, std::vector<Demand> candidates) {
  const Facts::Scope scope(facts);
  std::ranges::stable_sort(candidates, {}, [](const Demand& demand) { return size_of(demand.clause); });
  std::vector<Demand> kept;
  for (const auto& [clause, node] : candidates) {
    if (is_unknown(clause) || proves_any(clause)) continue;
    Clause shorter;
    for (const Condition& condition : clause) {
      if (!proves(!condition)) push_unique(shorter, normalize({shorten(condition.value), condition.relation}));
    }
    kept.push_back({shorter.empty() || is_unknown(shorter) ? clause : shorter, node});
    if (!facts.assume(clause)) break;
  }
  return kept;
}

bool follows_from_others(Facts& facts, std::span<const Demand> demands, std::size_t index) {
  const Clause& clause = demands[index].clause;
  if (is_tangled(clause)) return false;
  Lanes only_this_fails = ~lanes_of(clause) & live_lanes(symbols_of(clause));
  for (std::size_t i = 0; i < demands.size(); ++i)
    only_this_fails &= i == index ? ~Lanes{0} : lanes_of(demands[i].clause);
  if (only_this_fails != 0) return false;
  const Facts::Scope scope(facts);
  for (std::size_t i = 0; i < demands.size(); ++i) {
    if (i != index && !is_tangled(demands[i].clause) && !facts.assume(demands[i].clause)) return false;
  }
  return proves_any(clause);
}

// Nothing is known of a quotient by 0, and Python could not evaluate it. So that case comes first, and passes.
Clause excuse_zero_divisors(const Clause& clause) {
  Clause excused;
  for (const Condition& condition : clause) {
    Atoms atoms;
    if (!is_defined(condition.value)) collect_atoms(condition.value, atoms);
    std::sort(atoms.begin(), atoms.end(), [](const Atom* a, const Atom* b) { return a->id < b->id; });
    for (const Atom* atom : atoms) {
      if (atom->kind != Kind::Quotient) continue;
      const Condition is_zero = normalize(equal(atom->operands[1], 0));
      Clause covered = excused;
      covered.push_back(!is_zero);
      if (!proves_any(covered)) push_unique(excused, is_zero);
    }
    push_unique(excused, condition);
  }
  return excused;
}

// A range for an expression in one size, as a range for that size.
ExactRange solve_for_symbol(const ExactRange& stated) {
  const Atoms symbols = symbols_of(stated.value);
  if (symbols.size() != 1 || as_atom(stated.value) == symbols[0]) return stated;
  const auto fits = [&](std::int64_t size) {
    return proves(at_most(substitute(stated.value, [&](std::string_view) { return size; }), stated.limit));
  };
  const auto sizes = std::views::iota(0, static_cast<int>(kMaxSize));
  const std::int64_t largest =
      std::ranges::partition_point(sizes, [&](int size) { return fits(size + 1); }) - sizes.begin();
  const Condition past = greater(symbols[0]->self, largest);
  const bool holds = proves_any({past, at_most(stated.value, stated.limit)}) &&
                     proves_any({past, at_least(stated.value, -stated.limit)});
  return holds ? ExactRange{symbols[0]->self, largest} : stated;
}

}  // namespace

std::vector<Demand> find_requirements(const Inferred& inferred, Symbols& symbols) {
  Context& context = symbols.context();
  context.steps_left = kSteps;
  for (const SymbolInfo& symbol : inferred.context.symbols()) {
    if (!symbol.atom->traits.unbacked) context.symbol(symbol.name, symbol.declared);
  }
  std::vector<Clause> assumed;
  std::vector<Demand> candidates;
  HashSet<Clause, ClauseHash> seen;
  // Latest first: of two bounds on a symbol, the later is the tighter.
  // Every fact is taken, whatever the budget: without it they only stay longer and more numerous.
  for (const auto& [clause, origin] : std::views::reverse(inferred.context.facts.learned())) {
    repeat_progress();
    if (std::ranges::any_of(clause, [](const Condition& c) { return traits_of(c.value).unbacked; })) continue;
    const Clause copy = copy_clause(context, clause);
    if (origin == kAssumed) {
      assumed.push_back(copy);
    } else if (seen.insert(copy).second) {
      candidates.push_back({copy, &inferred.model.node(origin)});
    }
  }
  const Facts::Scope scope(context.facts);
  for (const Clause& clause : assumed) {
    if (!context.facts.assume(clause)) return {};
  }
  std::vector<Demand> demands = drop_implied(context.facts, std::move(candidates));
  demands = drop_implied(context.facts, tighten(context.facts, demands));
  for (std::size_t i = demands.size(); demands.size() <= kMostCompared && i-- > 0;) {
    if (follows_from_others(context.facts, demands, i)) demands.erase(demands.begin() + static_cast<std::ptrdiff_t>(i));
  }
  context.steps_left = std::max(context.steps_left, kStepsToFinish);
  for (Demand& demand : demands) demand.clause = excuse_zero_divisors(demand.clause);
  std::erase_if(demands, [](const Demand& demand) { return is_unknown(demand.clause) || proves_any(demand.clause); });
  std::ranges::stable_sort(demands, {}, [](const Demand& demand) {
    const Atoms named = symbols_of(demand.clause);
    return std::tuple(size_of(demand.clause), named.empty() ? 0 : named[0]->id, demand.clause[0].value.offset());
  });
  return demands;
}

std::vector<Clause> find_constraints(const Inferred& inferred, std::span<const Demand> demands, Symbols& symbols) {
  std::vector<Clause> clauses;
  for (const Demand& demand : demands) clauses.push_back(demand.clause);
  for (const auto& [clause, origin] : inferred.context.facts.learned()) {
    if (origin == kAssumed) clauses.push_back(copy_clause(symbols.context(), clause));
  }
  return clauses;
}

std::vector<std::pair<ExactRange, const Node*>> find_exact_ranges(const Inferred& inferred) {
  std::vector<std::pair<ExactRange, const Node*>> kept;
  const auto implies = [](const ExactRange& a, const ExactRange& b) {
    const Dim room = b.limit - a.limit;
    return proves(at_most(b.value - a.value, room)) && proves(at_least(b.value, -Dim(b.limit)));
  };
  for (const auto& [stated, node] : inferred.findings.exact_ranges) {
    repeat_progress();
    const ExactRange next =
        solve_for_symbol({shorten(proves(at_most(stated.value, 0)) ? -stated.value : stated.value), stated.limit});
    if (range(next.value).within({-next.limit, next.limit})) continue;
    if (kept.size() <= kMostCompared) {
      if (std::ranges::any_of(kept, [&](const auto& other) { return implies(other.first, next); })) continue;
      std::erase_if(kept, [&](const auto& other) { return implies(next, other.first); });
    }
    kept.emplace_back(next, node);
  }
  return kept;
}

}  // namespace slicewise
