// Batching control flow, and looping over the items where nothing else will do.
#include "ops/values.h"
#include "rewrite/dynamic/batcher.h"
#include "rewrite/engine/staging.h"

namespace slicewise::rewrite {
namespace {

// A Loop's inputs, and its body's, start with the count and the condition. Its body's outputs start with the condition.
constexpr std::size_t kFirstCarriedInput = 2;
constexpr std::size_t kFirstCarriedOutput = 1;

Graph& body_of(const Node& loop) { return *loop.attribute("body")->graph; }

using Renaming = HashMap<ValueId, ValueId>;

void rename_uses(Node& node, const Renaming& renaming) {
  const auto rename = [&](ValueId& id) {
    if (const auto found = renaming.find(id); found != renaming.end()) id = found->second;
  };
  node.edited = true;
  std::ranges::for_each(node.inputs, rename);
  for_each_subgraph(node, [&](Graph& inner) {
    for (Node* each : inner.nodes) rename_uses(*each, renaming);
    for (Port& output : inner.outputs) rename(output.value);
  });
}

template <class Nodes>
bool reads_from(const Model& model, const Node& node, const Nodes& producers) {
  bool reads = false;
  for_each_use(node, [&](ValueId id) { reads |= producers.contains(model[id].producer); });
  return reads;
}

// The nodes in three parts: those that can run before the looped ones, those on a path between two, and the rest.
std::array<std::vector<Node*>, 3> partition_around(const Model& model, std::span<Node* const> nodes,
                                                   std::span<Node* const> looped) {
  HashSet<const Node*> later(looped.begin(), looped.end());
  for (const Node* node : nodes) {
    if (reads_from(model, *node, later)) later.insert(node);
  }
  HashSet<const Node*> earlier(looped.begin(), looped.end());
  for (const Node* node : std::views::reverse(nodes)) {
    if (earlier.contains(node)) for_each_use(*node, [&](ValueId id) { earlier.insert(model[id].producer); });
  }
  std::array<std::vector<Node*>, 3> parts;
  for (Node* node : nodes) parts[!later.contains(node) ? 0 : (earlier.contains(node) ? 1 : 2)].push_back(node);
  return parts;
}

// Inside a Loop, a runtime may refuse to join or pool an empty tensor, or drop an Expand of 1 to 0.
void require_loopable(const Inferred& inferred, const Node& node) {
  const auto is_empty = [&](ValueId id) { return contains(inferred[id].shape, Dim(0)); };
  const bool is_strict = node.is("Concat") || node.op_type.ends_with("Pool");
  if ((is_strict && std::ranges::any_of(node.inputs, is_empty)) ||
      (node.is("Expand") && is_empty(node.output(0)) && !is_empty(node.input(0)))) {
    fail<ModelError>("{} cannot run for one item at a time: runtimes mishandle its empty tensor inside a Loop",
                     inferred.model.describe(node));
  }
  for_each_subgraph(node, [&](const Graph& inner) {
    for (const Node* each : inner.nodes) require_loopable(inferred, *each);
  });
}

ValueId add_port(Builder& builder, std::vector<Port>& ports, ValueId id, const ValueType& type) {
  declare(builder.model, ports.emplace_back(Port{id}), type);
  return id;
}

ValueId add_input(Builder& builder, const ValueType& type) {
  const ValueId id = builder.add_value();
  builder.model[id].is_input = true;
  return add_port(builder, builder.graph->inputs, id, type);
}

}  // namespace

void Batcher::mark_varying_in_loop(const Node& loop) {
  const Graph& body = body_of(loop);
  for (std::size_t known = SIZE_MAX; std::exchange(known, varying_.size()) != varying_.size();) {
    mark_varying(body);
    for (std::size_t i = kFirstCarriedInput; i < loop.inputs.size(); ++i) {
      const ValueId next = body.outputs[i - kFirstCarriedInput + kFirstCarriedOutput].value;
      if (varying_.contains(loop.inputs[i]) || varying_.contains(next)) varying_.insert(body.inputs[i].value);
    }
  }
}

std::string Batcher::obstacle_in_subgraphs(const Node& node) {
  const bool steers =
      varying_.contains(node.input(0)) ||
      (node.is("Loop") && (varying_.contains(node.input(1)) || varying_.contains(body_of(node).outputs[0].value)));
  std::string why = steers ? "each item may take its own way through it" : "";
  for_each_subgraph(node, [&](const Graph& inner) {
    const auto is_open = [&](const Port& port) { return !has_plain_shape(port.value); };
    const auto results = std::span(inner.outputs).subspan(node.is("Loop") ? kFirstCarriedOutput : 0);
    if (!inference_.result().reached(inner) || std::ranges::any_of(inner.inputs, is_open) ||
        std::ranges::any_of(results, is_open))
      why = "the shapes in its body are not known";
    for (const Node* each : inner.nodes) {
      const std::string own = why.empty() ? obstacle(*each, inner) : "";
      if (!own.empty()) why = text("of {} in its body, {}", model_.describe(*each), own);
    }
  });
  return why;
}

void Batcher::batch_subgraphs(Node& node) {
  const std::size_t carried = node.is("Loop") ? node.inputs.size() - kFirstCarriedInput : 0;
  // What a Loop carries alike for all items, such as a counter, stays as it is.
  const auto stays_shared = [&](std::size_t k) {
    return k < carried && !varying_.contains(body_of(node).inputs[k + kFirstCarriedInput].value);
  };
  Node copy = node;
  copy.inputs = model_.arena.copy<ValueId>(node.inputs);
  copy.outputs = model_.arena.copy<ValueId>(node.outputs);
  for (std::size_t k = 0; k < carried; ++k) {
    if (stays_shared(k)) continue;
    Port& input = body_of(node).inputs[k + kFirstCarriedInput];
    copy.inputs[k + kFirstCarriedInput] = stack(node.inputs[k + kFirstCarriedInput]);
    set_stacked(input.value, input.value);
    forget_shape(model_, input);
  }
  for_each_subgraph(node, [&](Graph& inner) {
    batch_graph(inner);
    const Override current(builder_.graph, &inner);
    for (std::size_t k = 0; k < node.outputs.size(); ++k) {
      if (stays_shared(k)) continue;
      Port& output = inner.outputs[k + (node.is("Loop") ? kFirstCarriedOutput : 0)];
      const DType dtype = inference_.result()[output.value].dtype;
      output = {builder_.add("Identity", {stack(output.value)})};
      declare(model_, output, {.dtype = dtype});
    }
  });
  for (std::size_t k = 0; k < node.outputs.size(); ++k) {
    const ValueId old = node.outputs[k];
    if (old == kAbsent || stays_shared(k)) continue;
    copy.outputs[k] = builder_.add_value(model_[old].name);
    set_stacked(old, copy.outputs[k]);
    if (node.is("If") || k < carried) continue;
    // The steps come before the batch.
    Batched& steps = batched_.at(old);
    std::swap(steps.shape[0], steps.shape[1]);
    steps.place = {1};
  }
  builder_.place(copy);
}

void Batcher::loop_over_items(std::span<Node* const> nodes) {
  Graph& main = *model_.main;
  // Sizes that all items share come first, so that they stay out of the Loop.
  std::vector<Node*> others;
  for (Node* node : std::exchange(main.nodes, {})) {
    if (measures_item(*node)) {
      spell_measure(*node);
    } else {
      others.push_back(node);
    }
  }
  const auto [before, inside, after] = partition_around(model_, others, nodes);
  for (const Node* node : inside) require_loopable(inference_.result(), *node);
  for (Node* node : before) batch_node(*node, main);
  HashSet<ValueId> needed;
  for (const Node* node : after) for_each_use(*node, [&](ValueId id) { needed.insert(id); });
  for (const Port& output : main.outputs) needed.insert(output.value);
  std::vector<std::pair<ValueId, ValueId>> stacks;
  Renaming renaming;
  for (const Node* node : inside) {
    for_each_use(*node, [&](ValueId id) {
      if (batched_.contains(id) && renaming.try_emplace(id).second) stacks.emplace_back(id, stack(id));
    });
  }

  Graph& body = model_.add_graph(&main, main.opsets);
  SmallVector<ValueId> inputs{builder_.scalar(count_), kAbsent};
  builder_.graph = &body;
  const ValueType scalar_bool{.dtype = DType::Bool, .shape = std::span<const Extent>()};
  const ValueId item = add_input(builder_, {.dtype = DType::Int64, .shape = std::span<const Extent>()});
  add_port(builder_, body.outputs, builder_.add("Identity", {add_input(builder_, scalar_bool)}), scalar_bool);
  for (const auto& [id, stacked] : stacks) renaming[id] = builder_.add("Gather", {stacked, item});
  std::array<std::vector<ValueId>, 2> results;
  auto& [ragged, regular] = results;
  for (const Node* node : inside) {
    Node copy = *node;
    copy.outputs = model_.arena.copy<ValueId>(node->outputs);
    rename_uses(copy, renaming);
    for_each_subgraph(copy, [&](Graph& inner) { inner.parent = &body; });
    for (ValueId& id : copy.outputs) {
      if (id == kAbsent) continue;
      if (needed.contains(id)) (has_plain_shape(id) ? regular : ragged).push_back(id);
      const ValueId old = std::exchange(id, builder_.add_value(model_[id].name));
      model_[id].declared = model_[old].declared;
      renaming[old] = id;
    }
    builder_.place(copy);
  }
  SmallVector<ValueId> outputs;
  for (const ValueId id : ragged) {
    const Tensor& tensor = inference_.result()[id];
    if (tensor.container != Container::Tensor || tensor.dtype == DType::Undefined)
      fail<ModelError>("{} is no tensor of a known type", quote(model_[id].name));
    const ValueType sequence{Container::Sequence, tensor.dtype};
    add_port(builder_, body.outputs, builder_.add("SequenceInsert", {add_input(builder_, sequence), renaming[id]}),
             sequence);
    const Override outside(builder_.graph, &main);
    inputs.push_back(
        builder_.add("SequenceEmpty", {}, {int_attribute("dtype", static_cast<std::int64_t>(tensor.dtype))}));
    sequences_.insert(id);
    outputs.push_back(id);
  }
  for (const ValueId id : regular)
    add_port(builder_, body.outputs, builder_.add("Identity", {renaming[id]}),
             {.dtype = inference_.result()[id].dtype});
  builder_.graph = &main;
  for (const ValueId id : regular) set_stacked(id, outputs.emplace_back(builder_.add_value()));
  builder_.place({.op_type = "Loop",
                  .inputs = model_.arena.copy<ValueId>(inputs),
                  .outputs = model_.arena.copy<ValueId>(outputs),
                  .attributes = {model_.arena.make(graph_attribute("body", body)), 1}});
  for (Node* node : after) batch_node(*node, main);
}

}  // namespace slicewise::rewrite
