// If, and calls of local functions.
#include "ops/families/rules.h"
#include "ops/families/subgraphs.h"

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
  return std::ranges::none_of(clause, [](const Condition& condition) { return traits_of(condition.value).unbacked; });
}

bool is_bound(const Clause& clause) { return clause.size() == 1 && traits_of(clause[0].value).size == 1; }

// Bounds on single symbols come first. Of two on the same side of a symbol, the later is the tighter.
std::vector<Clause> find_needs(std::span<const Fact> learned) {
  std::vector<Clause> needs;
  for (const bool wants_bounds : {true, false}) {
    for (const Fact& fact : std::views::reverse(learned)) {
      const Clause& clause = fact.clause;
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
  Facts& facts = op.knowledge().facts();
  const Facts::Scope scope(facts);
  Outcome outcome;
  try {
    op.require(taken, "the branch is never taken");
    const std::size_t given = scope.learned().size();
    outcome.outputs = run_subgraph(op, branch);
    outcome.needs = find_needs(scope.learned().subspan(given));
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
      if (paired == kMostPairedFacts) return;
      ++paired;
      require_either(op, first, second);
    }
  }
}

// Whichever branch is taken has its needs met.
void export_needs(Op& op, const std::array<Condition, 2>& taken, std::array<Outcome, 2>& outcomes) {
  for (const std::size_t side : {0U, 1U}) {
    for (const Clause& need : shared_needs(op.knowledge().facts(), outcomes[side].needs, outcomes[1 - side].needs))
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

constexpr auto kControlFlowOperators = std::to_array<Operator>({
    {"If", {1, 1, kMany}, {kByRule}, infer_if},
    {"Loop", {2, kMany, kMany}, {kByRule}, infer_loop},
    {"Scan", {1, kMany, kMany}, {kByRule}, infer_scan},
});

constexpr auto kControlFlowSignatures = std::to_array<SignatureText>({
    {"If", R"(
       7: cond: B -> outputs+: any V; V = basic; B = bool; with else_branch: graph, then_branch: graph;
      13: V += seq/basic;
      16: V += bfloat16 seq/bfloat16 optional/basic optional/bfloat16 optional/seq/basic optional/seq/bfloat16;
      19: V += float8s seq/float8s optional/float8s;
      21: V += int4s seq/int4s optional/int4s;
      23: V += float4e2m1 seq/float4e2m1 optional/float4e2m1;
      24: V += float8e8m0 seq/float8e8m0 optional/float8e8m0;
      25: V += int2s seq/int2s optional/int2s;)"},
    {"Loop", R"(
       7: M?: I, cond?: B, v_initial+: any V -> v_final_and_scan_outputs+: any V; V = basic; I = int64; B = bool;
          with body: graph;
      11: M?: I, cond?: B, v_initial*: any V -> v_final_and_scan_outputs+: any V;
      13: V += seq/basic;
      16: V += bfloat16 seq/bfloat16 optional/basic optional/bfloat16 optional/seq/basic optional/seq/bfloat16;
      19: V += float8s seq/float8s optional/float8s;
      21: V += int4s seq/int4s optional/int4s;
      23: V += float4e2m1 seq/float4e2m1 optional/float4e2m1;
      24: V += float8e8m0 seq/float8e8m0 optional/float8e8m0;
      25: V += int2s seq/int2s optional/int2s;)"},
    {"Scan", R"(
       8: sequence_lens?: I, initial_state_and_scan_inputs+: any V -> final_state_and_scan_outputs+: any V;
          I = int64; V = basic; with body: graph, directions?: ints, num_scan_inputs: int;
       9: initial_state_and_scan_inputs+: any V -> final_state_and_scan_outputs+: any V;
          with scan_input_axes?: ints, scan_input_directions?: ints, scan_output_axes?: ints,
            scan_output_directions?: ints; without directions;
      16: V += bfloat16;
      19: V += float8s;
      21: V += int4s;
      23: V += float4e2m1;
      24: V += float8e8m0;
      25: V += int2s;)"},
});

}  // namespace

Family control_flow_family() { return {"", kControlFlowOperators, kControlFlowSignatures}; }

void infer_if(Op& op) {
  const std::array branches{&op.subgraph("then_branch"), &op.subgraph("else_branch")};
  for (const Graph* branch : branches) check_ports(op, *branch, 0, op.output_count());
  const Condition condition = not_equal(op.scalar(0), 0);
  const std::array taken{condition, !condition};
  const auto take_only = [&](std::size_t side) {
    op.knowledge().abandon(*branches[1 - side]);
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
    op.output(i) = join_tensors(op.knowledge(), then, otherwise, [&](Dim a, Dim b) { return select(condition, a, b); });
    if (!op.output(i).ranked && then.ranked && otherwise.ranked) op.engine().fork_on(condition);
  }
}

}  // namespace slicewise::rules

void slicewise::infer_call(Op& op) { rules::take_outputs(op, *op.node.callee); }
