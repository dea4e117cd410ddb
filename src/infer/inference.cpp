#include "infer/inference.h"

#include "infer/op.h"
#include "infer/operators.h"
#include "support/progress.h"

namespace slicewise {
namespace {

constexpr int kMaxPasses = 4;
// How far past an If its two outcomes are followed.
constexpr std::size_t kSpeculatedNodes = 1000;
constexpr std::size_t kVisitsPerNode = 30;
constexpr std::size_t kSpareVisits = 200'000;
constexpr std::size_t kVisitsPerReport = 256;

// The nodes in the file, so that a few that call each other earn no more budget than a few.
std::size_t count_nodes(Graph& root) {
  std::size_t count = 0;
  for_each_graph(root, [&](const Graph& graph) { count += graph.nodes.size(); });
  return count;
}

// What a rule spends on reading its node.
std::int64_t cost_of(const Node& node) {
  std::size_t cost = 10 + 2 * (node.inputs.size() + node.outputs.size());
  for (const Attribute& each : node.attributes) cost += 1 + (each.integers.size() + each.text.size()) / 4;
  return static_cast<std::int64_t>(cost);
}

}  // namespace

Inference::Inference(Model& model_to_infer, Graph& root, const Options& chosen, InputsOnly /*tag*/)
    : model(model_to_infer),
      options(chosen),
      interface(*this, root),
      tensors_(model.value_count()),
      live_(find_live_nodes(model, root)),
      visit_limit_(kSpareVisits + kVisitsPerNode * model.node_count()) {
  budget.add_nodes(count_nodes(root));
  interface.bind();
}

void Inference::add_function(Graph& body) {
  budget.add_nodes(count_nodes(body));
  mark_live_nodes(model, body, live_);
  for (const Port& input : body.inputs) define(input.value, {.cause = {input.value, Reason::NoDeclaredShape}});
}

void Inference::grow() {
  tensors_.resize(model.value_count());
  live_.resize(model.node_count(), true);
}

Inference::Inference(Model& model_to_infer, Graph& root, const Options& chosen)
    : Inference(model_to_infer, root, chosen, kInputsOnly) {
  for (const Port& input : root.inputs) {
    const Tensor& tensor = tensors_[input.value];
    if (!tensor.ranked && tensor.container == Container::Tensor && tensor.dtype != DType::Undefined)
      find_rank(root, input.value);
  }
  run_passes(root);
  // Later questions are the caller's own.
  if (!is_exhausted()) context.credit = undecided.empty() ? kInt64Max : kBaseCredit;
}

// An input without a declared rank gets one if the model fails with every other.
void Inference::find_rank(const Graph& root, ValueId input) {
  const Tensor declared = interface.declared(input);
  const Override speculating(speculating_, true);
  SmallVector<std::size_t> possible;
  for (std::size_t rank = 0; rank <= kMaxRank && possible.size() < 2; ++rank) {
    if (!may_run_subgraphs()) return interface.declare(input, declared);
    const Facts::Scope scope(context.facts);
    interface.give_rank(input, rank);
    try {
      run_nodes(root, 0, root.nodes.size());
      if (!interface.state_outputs()) possible.push_back(rank);
    } catch (const Error&) {
      continue;
    }
  }
  possible.size() == 1 ? interface.give_rank(input, possible[0]) : interface.declare(input, declared);
}

// A fact holds for the whole run, so nodes before the one that taught it are run again with it.
void Inference::run_passes(Graph& root) {
  std::size_t end = root.nodes.size();
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    const Version before = context.facts.version();
    const std::int64_t spare_before = budget.spare();
    left_open_ = false;
    last_lesson_at_ = 0;
    hazards.clear();
    run_nodes(root, 0, end);
    if (const auto conflict = interface.state_outputs()) throw InputError(*conflict);
    // A pass that ran out of credit would lose what this one found.
    const bool can_afford_another = budget.spare() / 2 >= spare_before - budget.spare() && !is_exhausted();
    if (context.facts.version() == before || !can_afford_another) break;
    const bool runs_all = left_open_ || !hazards.empty() || interface.states_results();
    end = runs_all ? root.nodes.size() : std::min(last_lesson_at_ + 1, root.nodes.size());
  }
  reached_.insert(&root);
  for_each_graph(root, [&](const Graph& graph) { shorten_graph(graph); });
}

void Inference::run_graph(const Graph& graph) {
  abandon(graph);
  run_nodes(graph, 0, graph.nodes.size());
  reached_.insert(&graph);
  shorten_graph(graph);
}

bool Inference::could_run(const Graph& graph) {
  const Facts::Scope scope(context.facts);
  const Override speculating(speculating_, true);
  try {
    run_nodes(graph, 0, graph.nodes.size());
  } catch (const Error&) {
    return false;
  }
  return true;
}

void Inference::run_nodes(const Graph& graph, std::size_t begin, std::size_t end) {
  context.credit -= 10 * std::ssize(graph.initializers) + std::ssize(graph.outputs);
  for (const ValueId id : graph.initializers) {
    if (begin == 0 && !model[id].is_input) define(id, load(*model[id].initializer, id));
  }
  std::int64_t spare = budget.spare();
  for (std::size_t i = begin; i < end; ++i) {
    const Node& node = *graph.nodes[i];
    const bool was_slow = std::exchange(spare, budget.spare()) != budget.spare();
    if (++visits_ % kVisitsPerReport == 0 || was_slow) report_progress("inferring", node.id, model.node_count());
    if (!live_[node.id]) {
      run_dead_node(node, graph);
      continue;
    }
    const Version before = context.facts.version();
    run_node(node, graph);
    if (const auto condition = std::exchange(fork, std::nullopt);
        condition && rule_out_a_branch(graph, i, *condition)) {
      // The nodes that were tried hold what a guess gave them, until they run again.
      end = std::max(end, std::min(graph.nodes.size(), i + kSpeculatedNodes));
      run_node(node, graph);
    }
    if (graph.parent == nullptr && context.facts.version() != before) last_lesson_at_ = i;
  }
}

void Inference::run_node(const Node& node, const Graph& graph) {
  const Budget::Share share(budget);
  fork.reset();
  context.credit -= cost_of(node);
  // What an earlier visit left in a subgraph may rest on a guess, and the rule may not get as far this time.
  for_each_subgraph(node, [&](const Graph& inner) { abandon(inner); });
  Op op(*this, node, graph);
  apply_rule(op);
  if (speculating_) return;
  if (share.ran_out()) {
    undecided.insert(node.id);
  } else if (!undecided.empty()) {
    undecided.erase(node.id);
  }
}

// A runtime may skip a node that no output needs, so it teaches nothing and its failure is not the model's.
void Inference::run_dead_node(const Node& node, const Graph& graph) {
  const Facts::Scope scope(context.facts);
  try {
    run_node(node, graph);
  } catch (const CannotRun&) {
    for (const ValueId id : node.outputs) define(id, {.cause = {id, Reason::NeverRuns}});
  }
  fork.reset();
}

// If the nodes from an If onwards must fail when its condition goes one way, it goes the other.
bool Inference::rule_out_a_branch(const Graph& graph, std::size_t index, const Condition& condition) {
  if (speculating_ || !may_run_subgraphs()) return false;
  const Node& node = *graph.nodes[index];
  const auto must_fail = [&](const Condition& outcome) {
    const Facts::Scope scope(context.facts);
    const Override speculating(speculating_, true);
    if (!context.facts.assume({outcome})) return true;
    try {
      run_nodes(graph, index, std::min(graph.nodes.size(), index + kSpeculatedNodes));
    } catch (const CannotRun&) {
      return true;
    }
    return false;
  };
  for (const Condition& outcome : {condition, !condition}) {
    if (!must_fail(outcome)) continue;
    Op(*this, node, graph).require(!outcome, "the model fails whichever way it goes");
    break;
  }
  return true;
}

template <class Map>
void Inference::map_dims(Tensor& tensor, const Map& map) {
  for (std::span<const Dim>* dims : {&tensor.shape, &tensor.values}) {
    if (std::ranges::all_of(*dims, [&](Dim dim) { return dim.is_constant() || map(dim) == dim; })) continue;
    const auto copy = context.arena.copy(*dims);
    std::ranges::transform(copy, copy.begin(), map);
    *dims = copy;
  }
}

Tensor Inference::current(ValueId id) {
  if (is_exhausted()) return tensors_[id];
  // What holds only in a scope is not stored.
  Tensor copy = tensors_[id];
  Tensor& tensor = context.facts.depth() == 0 ? tensors_[id] : copy;
  const Version version = context.facts.version();
  map_dims(tensor, [&](Dim dim) { return is_simplest(dim, version) ? dim : simplify(dim); });
  return tensor;
}

void Inference::shorten_graph(const Graph& graph) {
  if (is_exhausted()) return;
  HashMap<Dim, Dim> guarded;
  for_each_value(model, graph, [&](ValueId id) {
    map_dims(tensors_[id], [&](Dim dim) {
      if (traits_of(dim).size == 1 && is_simplest(dim, context.facts.version())) return dim;
      const Budget::Share share(budget);
      dim = shorten(dim);
      if (!traits_of(dim).divides) return dim;
      const auto [entry, is_new] = guarded.try_emplace(dim);
      return is_new ? entry->second = guard_divisors(dim) : entry->second;
    });
  });
}

Tensor Inference::load(const Literal& literal, ValueId id) {
  const auto shape = context.arena.allocate<Dim>(literal.dims.size());
  std::ranges::copy(literal.dims, shape.begin());
  Tensor tensor{.dtype = literal.dtype, .ranked = true, .shape = shape};
  // More floats than a Resize takes are weights.
  constexpr std::size_t kMostFloats = 16;
  const bool integers = is_integer(literal.dtype);
  const auto count = small_volume(shape, integers ? value_limit : kMostFloats);
  if (!count || (!integers && !is_float(literal.dtype))) return tensor;
  if (!literal.bytes) {
    tensor.cause = {id, Reason::MissingData};
    return tensor;
  }
  const auto values = context.arena.allocate<Dim>(*count);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = integers ? literal.integer_at(i) : Reals::pack(literal.float_at(i));
    if (literal.dtype == DType::Uint64 && values[i].offset() < 0) return tensor;
  }
  tensor.values = values;
  tensor.has_values = true;
  return tensor;
}

void Inference::define(ValueId id, Tensor tensor) {
  // Few enough to be sizes; a symbol for each links all that is computed from them.
  constexpr std::size_t kMostNamedElements = 8;
  if (id == kAbsent) return;
  const auto is_unknown = [](Dim dim) { return dim.is_unknown(); };
  const auto needs_shortening = [](Dim dim) {
    return traits_of(dim).piecewise || (traits_of(dim).divides && terms_of(dim).size() > 1);
  };
  context.credit -= std::ssize(tensor.shape) + std::ssize(tensor.values);
  if (tensor.shape.size() > kMaxRank) fail("tensor {} has more than {} dims", quote(model[id].name), kMaxRank);
  if (std::ranges::any_of(tensor.shape, needs_shortening)) map_dims(tensor, shorten);
  left_open_ |= !tensor.ranked && tensor.cause.reason == Reason::RankVaries;

  if (tensor.container == Container::Tensor && std::ranges::any_of(tensor.shape, is_unknown)) {
    const auto shape = context.arena.copy(tensor.shape);
    const Cause cause = tensor.cause ? tensor.cause : Cause{id, Reason::TooComplex};
    for (std::uint32_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis].is_unknown())
        shape[axis] = simplify(symbol_for({id, Quantity::Part::Dim, axis}, kNonNegative, cause));
    }
    tensor.shape = shape;
  }
  for (const Dim dim : tensor.shape) {
    if (traits_of(dim).made_up) note_size(dim);
  }
  if (is_exhausted()) return void(tensors_[id] = tensor.without_values());
  const bool may_be_sizes = tensor.dtype == DType::Int64 || tensor.dtype == DType::Int32 || tensor.dtype == DType::Bool;
  if (tensor.has_values ? tensor.has_integers() && std::ranges::any_of(tensor.values, is_unknown)
                        : may_be_sizes && tensor.ranked && tensor.container == Container::Tensor) {
    if (const auto count = small_volume(tensor.shape, tensor.has_values ? value_limit : kMostNamedElements)) {
      const auto values = context.arena.allocate<Dim>(*count);
      for (std::size_t i = 0; i < *count; ++i) {
        values[i] =
            tensor.has_values && !tensor.values[i].is_unknown() ? tensor.values[i] : element_symbol(id, tensor, i);
      }
      tensor.values = values;
      tensor.has_values = true;
    }
  }
  tensors_[id] = tensor;
}

bool Inference::is_size(Dim value) const {
  return !traits_of(value).made_up ||
         std::ranges::all_of(terms_of(value), [&](const Term& term) { return is_size(*term.atom); });
}

bool Inference::is_size(const Atom& atom) const {
  if (!atom.traits.made_up || range(atom).within({-1, 1})) return true;
  const auto noted = sizes_from_data_.find(&atom);
  if (noted != sizes_from_data_.end() && context.facts.scope_is_open(noted->second.first, noted->second.second))
    return true;
  if (atom.kind != Kind::Symbol) return std::ranges::all_of(atom.branches(), [&](Dim part) { return is_size(part); });
  const MadeUp* origin = made_up(atom);
  return origin == nullptr || origin->quantity.part != Quantity::Part::Element;
}

// If a size is the sum of other sizes and one term of data, that term is as small as sizes are.
void Inference::note_size(Dim dim) {
  const Term* data = only_term(dim, [&](const Atom& atom) { return !is_size(atom); });
  if (data != nullptr) sizes_from_data_[data->atom] = {context.facts.depth(), context.facts.scope_stamp()};
}

Dim Inference::element_symbol(ValueId id, const Tensor& tensor, std::size_t index) {
  const Cause cause = tensor.cause ? tensor.cause : Cause{id, Reason::ValueDependent};
  const Interval bounds = is_integer(tensor.dtype) ? range_of(tensor.dtype) : Interval();
  return simplify(symbol_for({id, Quantity::Part::Element, static_cast<std::uint32_t>(index)}, bounds, cause));
}

Dim Inference::symbol_for(Quantity quantity, Interval bounds, Cause cause) {
  left_open_ |= cause.reason == Reason::TooComplex || cause.reason == Reason::FloatRounding ||
                cause.reason == Reason::ChangesInLoop;
  const std::uint64_t key =
      std::uint64_t{quantity.value} << 32U | quantity.index << 2U | static_cast<unsigned>(quantity.part);
  if (const auto found = symbols_.find(key); found != symbols_.end()) return found->second;

  // Named after the operator that makes it: nonzero_0. A count may be keyed by the tensor that is counted.
  const bool is_count = quantity.part == Quantity::Part::Count && cause.reason == Reason::ValueDependent;
  const Node* producer = model[is_count ? cause.value : quantity.value].producer;
  std::string stem = quantity.part == Quantity::Part::Element || producer == nullptr ? "value" : "";
  for (const unsigned char c : stem.empty() ? producer->op_type.substr(0, 32) : "") {
    if (c < 0x80 && std::isalpha(c) != 0) stem += static_cast<char>(std::tolower(c));
  }
  std::string name;
  while (name.empty() || context.find_symbol(name)) name = text("{}_{}", stem, name_counts_[stem]++);
  const Dim symbol = context.made_up_symbol(std::move(name), bounds);
  made_up_[as_atom(symbol)] = {quantity, cause, loop_depth > 0};
  return symbols_[key] = symbol;
}

const MadeUp* Inference::made_up(const Atom& symbol) const {
  const auto found = made_up_.find(&symbol);
  return found == made_up_.end() ? nullptr : &found->second;
}

Cause Inference::cause_of(const Tensor& tensor) const {
  if (tensor.container == Container::Map || tensor.container == Container::SequenceOfMaps) return {};
  if (!tensor.ranked || tensor.dtype == DType::Undefined) return tensor.cause;
  for (const Dim dim : tensor.shape) {
    if (dim.is_unknown()) return tensor.cause;
    if (!traits_of(dim).made_up) continue;
    for (const Atom* symbol : symbols_of(dim)) {
      if (const MadeUp* origin = made_up(*symbol)) return origin->cause;
    }
  }
  return {};
}

std::vector<ValueId> Inference::declared_ranks() const {
  std::vector<ValueId> outputs;
  for (const auto [id, declared] : model.main->outputs) {
    if (!tensors_[id].ranked && declared != nullptr && declared->type.shape) push_unique(outputs, id);
  }
  return outputs;
}

void Inference::note_hazard(const Node& node, std::string description) {
  if (!speculating_) hazards.try_emplace(node.id, std::move(description));
}

bool Inference::note_ranges(const Node& node, std::span<const ExactRange> ranges) {
  if (!std::ranges::all_of(ranges, [&](const ExactRange& part) { return is_size(part.value); })) return false;
  for (const ExactRange& part : ranges) {
    if (!speculating_ && !traits_of(part.value).made_up && ranged_.insert(part.value - part.limit).second)
      exact_ranges.emplace_back(part, &node);
  }
  return true;
}

}  // namespace slicewise
