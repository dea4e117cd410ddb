#include "ops/families/subgraphs.h"

#include "ops/families/rules.h"

namespace slicewise::rules {

void check_ports(const Op& op, const Graph& graph, std::size_t inputs, std::size_t outputs) {
  if (graph.inputs.size() == inputs && graph.outputs.size() == outputs) return;
  op.malformed(text("its subgraph has {} and {}, but needs {} and {}", counted(graph.inputs.size(), "input"),
                    counted(graph.outputs.size(), "output"), inputs, outputs));
}

Tensors run_subgraph(Op& op, const Graph& graph) {
  if (!op.engine().may_run_subgraphs()) {
    for_each_subgraph(op.node, [&](const Graph& own) { op.knowledge().abandon(own); });
    op.give_up(Reason::TooComplex);
  }
  op.engine().run_graph(graph);
  Tensors outputs;
  for (const Port& port : graph.outputs) outputs.push_back(op.knowledge().current(port.value));
  return outputs;
}

bool run_iteration(Op& op, const Graph& body, const Tensors& inputs,
                   const std::function<void(const Tensors&)>& inspect) {
  Knowledge& knowledge = op.knowledge();
  const Facts::Scope scope(knowledge.facts());
  const auto in_loop = knowledge.enter_loop();
  op.engine().define_inputs(body, inputs);
  try {
    inspect(run_subgraph(op, body));
  } catch (const CannotRun&) {
    knowledge.abandon(body);
    return false;
  }
  return true;
}

bool varies(const Knowledge& knowledge, const Graph& body, Dim dim) {
  if (!traits_of(dim).unbacked) return dim.is_unknown();
  return std::ranges::any_of(symbols_of(dim), [&](const Atom* symbol) {
    const Unbacked* origin = knowledge.unbacked(*symbol);
    return origin != nullptr && knowledge.model()[origin->quantity.value].graph->is_within(body);
  });
}

Tensor forget_iteration(Knowledge& knowledge, const Graph& body, const Tensor& tensor) {
  Tensor steady = tensor.without_values();
  const auto shape = knowledge.arena().copy(tensor.shape);
  for (Dim& dim : shape) {
    if (!varies(knowledge, body, dim)) continue;
    dim = Dim::unknown();
    steady.cause = knowledge.cause_of(tensor);
  }
  steady.shape = shape;
  if (tensor.sequence != nullptr) {
    const Dim length = varies(knowledge, body, tensor.sequence->length) ? Dim::unknown() : tensor.sequence->length;
    steady.sequence = knowledge.arena().make(Sequence{length});
  }
  return steady;
}

Tensor declared_output(Op& op, const Graph& graph, std::size_t i) {
  const Declaration* declared = graph.outputs[i].declared;
  const ValueType type = declared != nullptr ? declared->type : ValueType();
  return {.dtype = type.dtype,
          .container = type.container,
          .key = type.key,
          .cause = {op.node.output(0), Reason::NeverRuns}};
}

Dim if_equal(Dim a, Dim b) { return proves_equal(a, b) ? a : Dim::unknown(); }

Tensor join_tensors(Knowledge& knowledge, const Tensor& a, const Tensor& b, const std::function<Dim(Dim, Dim)>& pick) {
  const auto join_all = [&](std::span<const Dim> x, std::span<const Dim> y) {
    const auto joined = knowledge.arena().copy(x);
    for (std::size_t i = 0; i < x.size(); ++i) joined[i] = x[i] == y[i] ? x[i] : pick(x[i], y[i]);
    return joined;
  };
  // An empty sequence says nothing about its items.
  const auto is_empty = [](const Tensor& t) { return t.sequence != nullptr && t.sequence->length == 0; };
  const Tensor& first = is_empty(a) ? b : a;
  const Tensor& second = is_empty(b) ? first : b;
  Tensor joined{.dtype = a.dtype != DType::Undefined ? a.dtype : b.dtype,
                .container = std::max(a.container, b.container),
                .key = a.key,
                .ranked = first.ranked && second.ranked && first.shape.size() == second.shape.size(),
                .cause = !first.ranked ? first.cause : (!second.ranked ? second.cause : Cause())};
  if (joined.ranked) joined.shape = join_all(first.shape, second.shape);
  if (a.has_integers() && b.has_integers() && std::ranges::equal(a.shape, b.shape)) {
    joined.has_values = true;
    joined.values = join_all(a.values, b.values);
  }
  if (a.sequence != nullptr && b.sequence != nullptr) {
    joined.sequence = knowledge.arena().make(Sequence{pick(a.sequence->length, b.sequence->length)});
  }
  return joined;
}

}  // namespace slicewise::rules
