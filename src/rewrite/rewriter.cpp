// The pass: visiting nodes, and what is remembered of them.
#include "rewrite/rewriter.h"

#include "infer/operators.h"
#include "rewrite/rewrites.h"
#include "rewrite/runtime_fusions.h"
#include "support/progress.h"

namespace slicewise::rewrite {
namespace {

// A few holders of each dim are enough to choose from.
constexpr std::size_t kMostHolders = 12;
// No rewrite undoes another, but a pass must end even if one did.
constexpr std::size_t kRewritesPerNode = 50;
constexpr std::size_t kNodesPerReport = 256;

}  // namespace

Rewriter::Rewriter(Model& target, Roots roots, const Options& options, const Settings& chosen)
    : model(target),
      settings(chosen),
      inference(target, *roots[0], options, Inference::kInputsOnly),
      uses(target, roots),
      roots_(roots),
      budget_(kRewritesPerNode * target.node_count()) {
  // A stale annotation must not become part of the graph.
  inference.trusts_stored_shapes = false;
  for (Graph* body : roots.subspan(1)) inference.add_function(*body);
  for (Graph* root : roots) {
    for_each_graph(*root, [&](const Graph& graph) {
      for (const Node* node : graph.nodes) note_original(*node);
    });
  }
}

void Rewriter::note_original(const Node& node) {
  const bool keeps_zeros = node.is("Reshape") && std::ranges::count(node.attributes, 1, &Attribute::integer) > 0;
  if (keeps_zeros || node.is("Div") || node.is("Mod")) refused_constants_[node.input(1)] = keeps_zeros;
  if (node.is("Shape") || node.is("Size")) measured_.insert(node.input(0));
  for (const Node* kept : nodes_spelled_for_fusion(model, node)) spelled_for_fusion_.insert(kept);
  if (!node.has_subgraphs || node.domain.empty()) return;
  // Such a subgraph keeps its inputs' names, so what it reads from outside must keep its own.
  for_each_use(node, [&](ValueId id) { uses.mark_output(id); });
}

bool Rewriter::run() {
  for (Graph* root : roots_) {
    // What one function needs says nothing of the next.
    std::optional<Facts::Scope> scope;
    if (root != model.main) scope.emplace(inference.context.facts);
    rewrite_graph(*root);
    tidy(*root);
  }
  return changed_;
}

const Node* Rewriter::producer(ValueId id, std::string_view op_type) const {
  const Node* node = model[uses.resolve(id)].producer;
  const bool is_plain = node != nullptr && node->domain.empty() && node->callee == nullptr &&
                        !inference.hazards.contains(node->id) && !inference.custom_rules.covers(*node) &&
                        opset() <= newest_opset({});
  return is_plain && (op_type.empty() || node->op_type == op_type) ? node : nullptr;
}

const Literal* Rewriter::literal(ValueId id) const {
  const Value& value = model[id];
  const Literal* found =
      !value.is_input || (model.ir_version < 4 && value.graph == model.main) ? value.initializer : nullptr;
  if (const Node* node = producer(id, "Constant"); node != nullptr && node->attributes.size() == 1)
    found = node->attributes[0].literal;
  return found != nullptr && found->bytes && !found->is_sparse ? found : nullptr;
}

void Rewriter::rewrite_graph(Graph& graph) {
  const Override current(graph_, &graph);
  const Override pending(pending_, std::vector(graph.nodes.rbegin(), graph.nodes.rend()));
  graph.nodes.clear();
  const bool merges_constants = std::ranges::count(settings.rewrites, "duplicate-constant", &Rewrite::name) > 0;
  for (const ValueId id : graph.initializers) {
    if (model[id].is_input) continue;
    inference.define(id, inference.load(*model[id].initializer, id));
    const ValueId first = literal(id) != nullptr ? first_equal_constant(id) : id;
    if (first == id || uses.is_output(id) || uses.count(id) == 0 || !merges_constants) continue;
    uses.redirect(id, first);
    ++settings.outcome.applied["duplicate-constant"];
    changed_ = true;
  }
  for (const Port& port : graph.inputs) remember(port.value);
  std::int64_t spare = inference.budget.spare();
  while (!pending_.empty()) {
    Node& node = *pending_.back();
    pending_.pop_back();
    const bool was_slow = std::exchange(spare, inference.budget.spare()) != inference.budget.spare();
    if (node.id % kNodesPerReport == 0 || was_slow)
      report_progress("simplifying", graph.nodes.size(), graph.nodes.size() + pending_.size());
    try {
      visit(node);
    } catch (const CannotRun&) {
      if (&graph == model.main) throw;
      // A subgraph that must fail is left as it is from there on.
      uses.mark_guard(node);
      ++guard_count_;
      graph.nodes.push_back(&node);
      graph.nodes.insert(graph.nodes.end(), pending_.rbegin(), pending_.rend());
      return;
    }
  }
}

// Whether a runtime would load the model differently if this node became a constant.
bool Rewriter::matters_at_load(const Node& node) {
  const ValueId id = node.output(0);
  if (settings.hazard_operands.contains(id)) return true;
  // onnxruntime refuses these as constants, and accepts them, or never gets to them, when they are computed.
  const auto refused = refused_constants_.find(id);
  if (refused == refused_constants_.end()) return false;
  const auto values = tensor(id).values;
  return contains(values, Dim(0)) && (!refused->second || contains(values, Dim(-1)));
}

bool Rewriter::infer_and_find_if_guard(const Node& node) {
  const std::size_t guards = guard_count_;
  if (node.has_subgraphs) rewrite_subgraphs(node);
  const std::size_t lessons = inference.context.facts.lessons().size();
  const std::size_t undecided = inference.undecided.size();
  inference.run_node(node, *graph_);
  // A node may reject some of the ranks that an operand can have, and no fact records that.
  const auto has_varying_rank = [&](ValueId id) {
    return !inference[id].ranked && inference[id].cause.reason == Reason::RankVaries;
  };
  return inference.context.facts.lessons().size() > lessons || inference.undecided.size() > undecided ||
         guard_count_ > guards || (node.inputs.size() > 1 && std::ranges::any_of(node.inputs, has_varying_rank));
}

void Rewriter::visit(Node& node) {
  const Budget::Share share(inference.budget);
  if (uses.is_removed(node)) return;
  for (ValueId& id : node.inputs) resolve_input(node, id);
  if (try_rewrites(node, true)) return;
  if (infer_and_find_if_guard(node)) {
    uses.mark_guard(node);
    ++guard_count_;
  } else if (!matters_at_load(node) && try_rewrites(node, false)) {
    return;
  }
  if (const auto why = unmet_lowering(*this, node))
    settings.outcome.not_lowered.emplace_back(model.describe(node), *why);
  graph_->nodes.push_back(&node);
  if (!node.is("Constant")) index.nodes[hash_of(node)].push_back(&node);
  if (node.is("Slice")) index.slices[node.input(0)].push_back(&node);
  for (const ValueId id : node.outputs) remember(id);
}

void Rewriter::rewrite_subgraphs(const Node& node) {
  Facts& facts = inference.context.facts;
  Condition condition = Condition::of(true);
  {
    // Only to learn the bodies' inputs: what the node itself teaches must not serve inside it.
    const Facts::Scope scope(facts);
    Op trial = op(node);
    if (node.is("If") && node.inputs.size() == 1) condition = not_equal(trial.scalar(0), 0);
    apply_rule(trial);
  }
  for (const Attribute& attribute : node.attributes) {
    if (attribute.graph == nullptr) continue;
    Graph& inner = *attribute.graph;
    const Facts::Scope scope(facts);
    const Override depth(inference.loop_depth, inference.loop_depth + int{!node.is("If")});
    if (!inference.reached(inner) ||
        !facts.assume({node.is("If") && attribute.name == "else_branch" ? !condition : condition})) {
      uses.mark_guard(node);
      ++guard_count_;
      continue;
    }
    for (std::size_t i = 0; i < inner.inputs.size(); ++i)
      inference.define(inner.inputs[i].value, inference.body_inputs[&inner].at(i));
    rewrite_graph(inner);
    tidy(inner);
  }
}

bool Rewriter::try_rewrites(const Node& node, bool before_inference) {
  const auto is_veiled = [&](ValueId id) { return settings.veils.contains(id); };
  if (!settings.veils.empty() && !node.has_subgraphs && std::ranges::any_of(node.outputs, is_veiled)) return false;
  const bool is_plain = producer(node.output(0)) == &node;
  const auto [entry, is_new] = by_operator_.try_emplace(is_plain ? node.op_type : "");
  for (const Rewrite* rewrite : is_new ? settings.rewrites : std::vector<const Rewrite*>()) {
    const bool is_named = is_plain && contains(split_outside_brackets(rewrite->operators, ' '), node.op_type);
    if (is_named || rewrite->operators.empty()) entry->second.push_back(rewrite);
  }
  for (const Rewrite* rewrite : SmallVector<const Rewrite*>(entry->second)) {
    if (budget_ == 0 || inference.context.credit < 0) break;
    if (rewrite->keeps_failures != before_inference || (!before_inference && !is_plain)) continue;
    if (!rewrite->keeps_operator && spelled_for_fusion_.contains(&node)) continue;
    discard();
    try {
      if (!rewrite->apply(*this, node)) continue;
    } catch (const Undetermined&) {
      continue;
    }
    --budget_;
    const auto count = settings.outcome.applied.find(rewrite->name);
    ++(count != settings.outcome.applied.end() ? count->second : settings.outcome.applied[std::string(rewrite->name)]);
    return changed_ = true;
  }
  return false;
}

void Rewriter::remember(ValueId id) {
  const Tensor& held = inference[id];
  if (id == kAbsent || held.container != Container::Tensor) return;
  const auto add = [&](HashMap<Dim, Index::Holders>& table, std::span<const Dim> Tensor::* part) {
    const auto is_like = [&](ValueId other) {
      const Tensor& theirs = inference[other];
      return std::ranges::equal(theirs.*part, held.*part) && theirs.shape.size() == held.shape.size() &&
             (part == &Tensor::shape || theirs.dtype == held.dtype) && can_use(other);
    };
    for (const Dim dim : held.*part) {
      if (dim.is_constant() || traits_of(dim).made_up) continue;
      Index::Holders& holders = table[dim];
      if (std::any_of(holders.begin(), holders.end(), is_like)) continue;
      holders.erase(std::remove_if(holders.begin(), holders.end(), [&](ValueId other) { return !can_use(other); }),
                    holders.end());
      if (holders.size() == kMostHolders) holders.erase(holders.begin() + kMostHolders / 2);
      holders.push_back(id);
    }
  };
  // A second reader would stop a runtime from fusing a tensor's producer with its only one.
  if (model[id].producer == nullptr || uses.count(id) > 1 || measured_.contains(id))
    add(index.with_dim, &Tensor::shape);
  if (held.has_integers()) add(index.with_element, &Tensor::values);
}

// A node may have been merged with earlier ones, whose readers were visited before it.
void Rewriter::tidy(Graph& graph) {
  std::erase_if(graph.nodes, [&](const Node* node) { return uses.is_removed(*node); });
  for (Port& port : graph.outputs) port.value = uses.resolve(port.value);
  for (Node* node : graph.nodes) {
    for (ValueId& id : node->inputs) resolve_input(*node, id);
    for (const ValueId id : node->outputs) node->edited |= renamed_.contains(id);
    for_each_subgraph(*node, [&](Graph& inner) { tidy(inner); });
  }
  sort_nodes(model, graph);
}

void Rewriter::resolve_input(Node& node, ValueId& id) const {
  const ValueId resolved = uses.resolve(id);
  node.edited |= resolved != id || renamed_.contains(resolved);
  id = resolved;
}

}  // namespace slicewise::rewrite
