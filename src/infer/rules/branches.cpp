// If, and calls of local functions.
#include "infer/rules/rules.h"
#include "infer/rules/subgraphs.h"

namespace slicewise::rules {
namespace {

// More would slow every later proof for little gain.
constexpr std::size_t kMostExportedFacts = 8;
constexpr std::size_t kMostPairedFacts = 4;

struct Outcome {
  std::optional<Tensors> outputs;
  std::vector<Clause> needs;  // Of the input sizes, and true only if the branch is taken.
};

bool is_about_sizes(const Clause& clause) {
  return std::ranges::none_of(clause, [](const Condition& condition) { return traits_of(condition.value).made_up; });
}

bool is_bound(const Clause& clause) { return clause.size() == 1 && traits_of(clause[0].value).size == 1; }

// Bounds on single symbols come first. Of two on the same side of a symbol, the later is the tighter.
std::vector<Clause> find_needs(std::span<const Lesson> lessons) {
  std::vector<Clause> needs;
  for (const bool wants_bounds : {true, false}) {
    for (const Lesson& lesson : std::views::reverse(lessons)) {
      const Clause& clause = lesson.clause;
      if (needs.size() == kMostExportedFacts) return needs;
      if (is_bound(clause) != wants_bounds || !is_about_sizes(clause)) continue;
      const auto is_tighter = [&](const Clause& kept) {
        return wants_bounds && kept[0].value.sum() == clause[0].value.sum() && kept[0].relation == clause[0].relation;
      };
      if (std::ranges::none_of(needs, is_tighter)) needs.push_back(clause);
    }
  }
  return needs;
}

Outcome try_branch(Op& op, const Graph& branch, const Condition& taken) {
  Facts& facts = op.inference.context.facts;
  const Facts::Scope scope(facts);
  Outcome outcome;
  try {
    op.require(taken, "the branch is never taken");
    const std::size_t given = scope.lessons().size();
    outcome.outputs = run_subgraph(op, branch);
    outcome.needs = find_needs(scope.lessons().subspan(given));
  } catch (const CannotRun&) {
    outcome.outputs.reset();
  }
  return outcome;
}

void require_either(Op& op, Clause first, const Clause& second) {
  for (const Condition& condition : second) push_unique(first, condition);
  op.require_any(first, "neither branch can run");
}

// The `needs` of one branch that follow from those of the other.
std::vector<Clause> shared_needs(Facts& facts, std::span<const Clause> needs, std::span<const Clause> others) {
  if (needs.empty() || others.empty()) return {};
  const Facts::Scope scope(facts);
  if (!std::ranges::all_of(others, [&](const Clause& other) { return facts.assume(other); })) return {};
  std::vector<Clause> shared;
  for (const Clause& need : needs) {
    if (proves_any(need)) shared.push_back(need);
  }
  return shared;
}

// One branch or the other can run.
void require_pairs(Op& op, std::span<const Clause> then_needs, std::span<const Clause> else_needs) {
  std::size_t paired = 0;
  for (const Clause& first : then_needs) {
    for (const Clause& second : else_needs) {
      if (++paired > kMostPairedFacts) return;
      require_either(op, first, second);
    }
  }
}

// Whichever branch is taken has its needs met.
void export_needs(Op& op, const std::array<Condition, 2>& taken, std::array<Outcome, 2>& outcomes) {
  for (const std::size_t side : {0U, 1U}) {
    for (const Clause& need : shared_needs(op.inference.context.facts, outcomes[side].needs, outcomes[1 - side].needs))
      op.require_any(need, "neither branch can run");
  }
  for (Outcome& outcome : outcomes) std::erase_if(outcome.needs, [](const Clause& need) { return proves_any(need); });
  // A condition on values cannot be part of a requirement. The pairs go first, or they would be no news.
  if (!is_about_sizes({taken[0]})) require_pairs(op, outcomes[0].needs, outcomes[1].needs);
  for (const std::size_t side : {0U, 1U}) {
    for (const Clause& need : outcomes[side].needs) require_either(op, {taken[1 - side]}, need);
  }
}

void take_outputs(Op& op, const Graph& graph) {
  const Tensors outputs = run_subgraph(op, graph);
  for (std::size_t i = 0; i < op.output_count(); ++i) op.output(i) = outputs[i];
}

constexpr auto kOperators = std::to_array<Operator>({
    {"If", {1, 1, kMany}, {kByRule}, infer_if},
    {"Loop", {2, kMany, kMany}, {kByRule}, infer_loop},
    {"Scan", {1, kMany, kMany}, {kByRule}, infer_scan},
});

}  // namespace

Operators control_flow_operators() { return kOperators; }

void infer_call(Op& op) { take_outputs(op, *op.node.callee); }

void infer_if(Op& op) {
  const std::array branches{&op.subgraph("then_branch"), &op.subgraph("else_branch")};
  for (const Graph* branch : branches) check_ports(op, *branch, 0, op.output_count());
  const Condition condition = not_equal(op.scalar(0), 0);
  const std::array taken{condition, !condition};
  const auto take_only = [&](std::size_t side) {
    op.inference.abandon(*branches[1 - side]);
    op.require(taken[side], "neither branch can run");
    take_outputs(op, *branches[side]);
  };
  if (const auto known = decide(condition)) return take_only(*known ? 0 : 1);

  std::array<Outcome, 2> outcomes;
  for (const std::size_t side : {0U, 1U}) {
    outcomes[side] = try_branch(op, *branches[side], taken[side]);
    if (!outcomes[side].outputs) return take_only(1 - side);
  }
  export_needs(op, taken, outcomes);
  for (std::size_t i = 0; i < op.output_count(); ++i) {
    const Tensor& then = (*outcomes[0].outputs)[i];
    const Tensor& otherwise = (*outcomes[1].outputs)[i];
    op.output(i) = join_tensors(op.inference, then, otherwise, [&](Dim a, Dim b) { return select(condition, a, b); });
    if (!op.output(i).ranked && then.ranked && otherwise.ranked) op.inference.fork = condition;
  }
}

}  // namespace slicewise::rules
