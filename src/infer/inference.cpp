#include "infer/inference.h"

#include "ops/operators.h"
#include "support/progress.h"

namespace slicewise {
namespace {

// A second pass uses the first one's facts, and seldom finds more.
constexpr int kMaxPasses = 4;
// How far past an If its two outcomes are followed.
constexpr std::size_t kSpeculatedNodes = 1000;
// Nested loops visit their nodes again and again; these bound the total.
constexpr std::size_t kVisitsPerNode = 30;
constexpr std::size_t kSpareVisits = 200'000;
constexpr std::size_t kVisitsPerReport = 256;
// What reading costs, in the budget's steps.
constexpr std::int64_t kStepsPerNode = 10;
constexpr std::int64_t kStepsPerOperand = 2;
constexpr std::int64_t kStepsPerInitializer = 10;
constexpr std::int64_t kAttributeItemsPerStep = 4;

// The nodes in the file, so that a few that call each other earn no more budget than a few.
std::size_t count_nodes(Graph& root) {
  std::size_t count = 0;
  for_each_graph(root, [&](const Graph& graph) { count += graph.nodes.size(); });
  return count;
}

std::int64_t steps_to_read(const Node& node) {
  std::int64_t steps = kStepsPerNode + kStepsPerOperand * (std::ssize(node.inputs) + std::ssize(node.outputs));
  for (const Attribute& each : node.attributes)
    steps += 1 + (std::ssize(each.integers) + std::ssize(each.text)) / kAttributeItemsPerStep;
  return steps;
}

}  // namespace

Inference::Inference(Model& model, Graph& root, const Options& options, InputsOnly /*tag*/)
    : model_(model),
      custom_rules_(options, model),
      knowledge_(model),
      interface_(model, root, options, knowledge_),
      result_(knowledge_, interface_, custom_rules_, options),
      live_(find_live_nodes(model, root)),
      visit_limit_(kSpareVisits + kVisitsPerNode * model.node_count()) {
  knowledge_.budget().add_nodes(count_nodes(root));
  interface_.bind();
}

Inference::Inference(Model& model, Graph& root, const Options& options) : Inference(model, root, options, kInputsOnly) {
  for (const Port& input : root.inputs) {
    const Tensor& tensor = knowledge_[input.value];
    if (!tensor.ranked && tensor.container == Container::Tensor && tensor.dtype != DType::Undefined)
      find_rank(root, input.value);
  }
  run_passes(root);
  // Later questions are the caller's own.
  if (knowledge_.budget().is_exhausted()) return;
  knowledge_.context().steps_left = result_.findings.undecided.empty() ? kInt64Max : kStepsPerModel;
}

void Inference::add_function(Graph& body) {
  knowledge_.budget().add_nodes(count_nodes(body));
  mark_live_nodes(model_, body, live_);
  for (const Port& input : body.inputs)
    knowledge_.define(input.value, {.cause = {input.value, Reason::NoDeclaredShape}});
}

void Inference::grow() {
  knowledge_.grow();
  live_.resize(model_.node_count(), true);
}

bool Inference::may_run_subgraphs() const { return visits_ < visit_limit_ && !knowledge_.is_exhausted(); }

// An input without a declared rank gets one if the model fails with every other.
void Inference::find_rank(const Graph& root, ValueId input) {
  const Tensor declared = interface_.declared(input);
  const auto speculating = knowledge_.speculate();
  SmallVector<std::size_t> possible;
  for (std::size_t rank = 0; rank <= kMaxRank && possible.size() < 2; ++rank) {
    if (!may_run_subgraphs()) return interface_.declare(input, declared);
    const Facts::Scope scope(knowledge_.facts());
    interface_.give_rank(input, rank);
    try {
      run_nodes(root, 0, root.nodes.size());
      if (!interface_.state_outputs()) possible.push_back(rank);
    } catch (const Error&) {
      continue;
    }
  }
  if (possible.size() == 1) {
    interface_.give_rank(input, possible[0]);
  } else {
    interface_.declare(input, declared);
  }
}

// A fact holds for the whole run, so the nodes before the one that gave it are run again with it.
void Inference::run_passes(Graph& root) {
  const Budget& budget = knowledge_.budget();
  std::size_t end = root.nodes.size();
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    const Version before = knowledge_.facts().version();
    const std::int64_t spare_before = budget.spare();
    knowledge_.take_left_open();
    knowledge_.findings().hazards.clear();
    last_fact_at_ = 0;
    run_nodes(root, 0, end);
    if (const auto conflict = interface_.state_outputs()) throw InputError(*conflict);
    // A pass that ran out of budget would lose what this one found.
    const bool can_afford_another = budget.spare() / 2 >= spare_before - budget.spare() && !budget.is_exhausted();
    if (knowledge_.facts().version() == before || !can_afford_another) break;
    const bool runs_all =
        knowledge_.take_left_open() || !result_.findings.hazards.empty() || interface_.states_results();
    end = runs_all ? root.nodes.size() : std::min(last_fact_at_ + 1, root.nodes.size());
  }
  knowledge_.mark_reached(root);
  for_each_graph(root, [&](const Graph& graph) { knowledge_.shorten(graph); });
}

void Inference::run_graph(const Graph& graph) {
  knowledge_.abandon(graph);
  run_nodes(graph, 0, graph.nodes.size());
  knowledge_.mark_reached(graph);
  knowledge_.shorten(graph);
}

void Inference::define_inputs(const Graph& body, const std::vector<Tensor>& inputs) {
  body_inputs_[&body] = inputs;
  restore_inputs(body);
}

void Inference::restore_inputs(const Graph& body) {
  for (std::size_t i = 0; i < body.inputs.size(); ++i)
    knowledge_.define(body.inputs[i].value, body_inputs_[&body].at(i));
}

bool Inference::could_run(const Graph& graph) {
  const Facts::Scope scope(knowledge_.facts());
  const auto speculating = knowledge_.speculate();
  try {
    run_nodes(graph, 0, graph.nodes.size());
  } catch (const Error&) {
    return false;
  }
  return true;
}

void Inference::run_nodes(const Graph& graph, std::size_t begin, std::size_t end) {
  knowledge_.context().steps_left -= kStepsPerInitializer * std::ssize(graph.initializers) + std::ssize(graph.outputs);
  for (const ValueId id : graph.initializers) {
    if (begin == 0 && !model_[id].is_input) knowledge_.define(id, knowledge_.load(*model_[id].initializer, id));
  }
  for (std::size_t i = begin; i < end; ++i) {
    const Node& node = *graph.nodes[i];
    ++visits_;
    if (visits_ % kVisitsPerReport == 0 || knowledge_.budget().take_was_slow())
      report_progress("inferring", node.id, model_.node_count());
    if (!live_[node.id]) {
      run_dead_node(node, graph);
      continue;
    }
    const Version before = knowledge_.facts().version();
    run_node(node, graph);
    const auto fork = std::exchange(fork_, std::nullopt);
    if (fork && rule_out_a_branch(graph, i, *fork)) {
      // The nodes that were tried hold what a guess gave them, until they run again.
      end = std::max(end, std::min(graph.nodes.size(), i + kSpeculatedNodes));
      run_node(node, graph);
    }
    if (graph.parent == nullptr && knowledge_.facts().version() != before) last_fact_at_ = i;
  }
}

void Inference::run_node(const Node& node, const Graph& graph) {
  const Budget::Share share(knowledge_.budget());
  fork_.reset();
  knowledge_.context().steps_left -= steps_to_read(node);
  // What an earlier visit left in a subgraph may rest on a guess, and the rule may not get as far this time.
  for_each_subgraph(node, [&](const Graph& inner) { knowledge_.abandon(inner); });
  apply_rule(node, graph);
  if (knowledge_.is_speculating()) return;
  auto& undecided = knowledge_.findings().undecided;
  if (share.ran_out()) {
    undecided.insert(node.id);
  } else if (!undecided.empty()) {
    undecided.erase(node.id);
  }
}

// A runtime may skip a node that no output needs, so it proves nothing and its failure is not the model's.
void Inference::run_dead_node(const Node& node, const Graph& graph) {
  const Facts::Scope scope(knowledge_.facts());
  try {
    run_node(node, graph);
  } catch (const CannotRun&) {
    for (const ValueId id : node.outputs) knowledge_.define(id, {.cause = {id, Reason::NeverRuns}});
  }
  fork_.reset();
}

// If the nodes from an If onwards must fail when its condition goes one way, it goes the other.
bool Inference::rule_out_a_branch(const Graph& graph, std::size_t index, const Condition& condition) {
  if (knowledge_.is_speculating() || !may_run_subgraphs()) return false;
  const auto must_fail = [&](const Condition& outcome) {
    const Facts::Scope scope(knowledge_.facts());
    const auto speculating = knowledge_.speculate();
    if (!knowledge_.facts().assume({outcome})) return true;
    try {
      run_nodes(graph, index, std::min(graph.nodes.size(), index + kSpeculatedNodes));
    } catch (const CannotRun&) {
      return true;
    }
    return false;
  };
  for (const Condition& outcome : {condition, !condition}) {
    if (!must_fail(outcome)) continue;
    view(*graph.nodes[index], graph).require(!outcome, "the model fails whichever way it goes");
    break;
  }
  return true;
}

void Inference::apply_rule(const Node& node, const Graph& graph) {
  Op op = view(node, graph);
  try {
    choose_and_run_rule(op);
  } catch (const Undetermined&) {
    // What the rule has set stands; the rest is unknown.
    return op.finish();
  }
  op.finish();
}

void Inference::choose_and_run_rule(Op& op) {
  const Operator* entry = find_operator(op.node);
  if (op.node.callee != nullptr) {
    infer_call(op);
  } else if (custom_rules_.covers(op.node)) {
    custom_rules_.apply(op);
  } else if (entry == nullptr || op.opset < entry->since || op.opset > entry->until) {
    use_stored_types(op, Reason::UnknownOperator);
  } else if (op.opset > newest_opset(op.node.domain)) {
    use_stored_types(op, Reason::NewerOpset);
  } else {
    entry->infer(op);
  }
}

// For an operator without a rule, they are all that there is to go by.
void Inference::use_stored_types(Op& op, Reason reason) {
  op.unknown(reason);
  for (std::size_t i = 0; i < op.output_count(); ++i) {
    const ValueId id = op.node.outputs[i];
    const Declaration* declared = model_[id].declared;
    if (declared == nullptr || knowledge_.is_exhausted()) continue;
    knowledge_.context().steps_left -= std::ssize(declared->record);
    ValueType type = declared->type;
    if (!trusts_stored_shapes_ || interface_.is_stale(id)) type.shape.reset();
    op.output(i) = from_stored_type(type);
    if (type.shape) knowledge_.findings().trusted.insert(id);
  }
}

}  // namespace slicewise
