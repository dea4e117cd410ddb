// Unrolling a Loop or a Scan. The copies of its body make one graph, which is then inlined like a branch.
#include "rewrite/lower/lower.h"

namespace slicewise::rewrite {
namespace {

// Past these, the unrolled model takes longer to convert than anyone would wait.
constexpr std::size_t kMostTrips = 1024;
constexpr std::size_t kMostUnrolledNodes = 100'000;
// Loops in loops multiply. This is about the most nodes that a model can be read with.
constexpr std::size_t kMostNodesEverMade = 1'000'000;
constexpr std::string_view kTooLong = "it has more than 1,024 trips, or would make more than 100,000 nodes";
// Before this opset, Scan has a batch axis.
constexpr std::int64_t kFirstPlainScan = 9;

using Values = SmallVector<ValueId>;

class Unroller {
 public:
  Unroller(Rewriter& rewriter, const Node& loop, const Graph& body, std::size_t trips)
      : rw_(rewriter),
        model_(rewriter.model),
        loop_(loop),
        body_(body),
        trips_(trips),
        unrolled_(model_.add_graph(body.parent, body.opsets)) {}

  ValueId add(std::string_view op_type, const Values& inputs, std::span<const Attribute> attributes = {}) {
    const ValueId output = model_.add_value({.graph = &unrolled_});
    unrolled_.nodes.push_back(&model_.add_node({.op_type = op_type,
                                                .inputs = model_.arena.copy<ValueId>(inputs),
                                                .outputs = {model_.arena.make(output), 1},
                                                .attributes = model_.arena.copy(attributes),
                                                .edited = true}));
    return output;
  }

  // Copies the body once, and returns its outputs.
  Values run_trip(std::size_t trip, const Values& inputs) {
    for (std::size_t i = 0; i < inputs.size(); ++i) copies_[body_.inputs[i].value] = inputs[i];
    // All trips share the constants.
    for (const ValueId id : trip == 0 ? body_.initializers : std::vector<ValueId>())
      copies_[id] = add("Constant", {}, std::array{tensor_attribute("value", *model_[id].initializer)});
    for (const Node* node : body_.nodes) {
      if (trip > 0 && node->is("Constant")) continue;
      Node& copy = copy_node(*node, unrolled_);
      copy.name = numbered(copy.name, trip);
      for (const ValueId id : copy.outputs) {
        if (id == kAbsent) continue;
        model_[id].name = numbered(model_[id].name, trip);
        model_[id].declared = nullptr;
      }
    }
    Values outputs;
    for (const Port& port : body_.outputs) outputs.push_back(copy_of(port.value));
    return outputs;
  }

  ValueId stack(Values items, std::int64_t axis) {
    for (ValueId& item : items) {
      item = rw_.opset() >= 13 ? add("Unsqueeze", {item, rw_.constant(Dims{axis})})
                               : add("Unsqueeze", {item}, std::array{ints_attribute(model_.arena, "axes", {&axis, 1})});
    }
    return items.size() == 1 ? items[0] : add("Concat", items, std::array{int_attribute("axis", axis)});
  }

  bool replace_loop(const Values& results) {
    for (const ValueId id : results) unrolled_.outputs.push_back({id});
    const std::vector<bool> live = find_live_nodes(model_, unrolled_);
    std::erase_if(unrolled_.nodes, [&](const Node* node) { return !live[node->id]; });
    Uses& uses = rw_.uses;
    uses.grow();
    rw_.inference.grow();
    const auto count_use = [&](ValueId id) {
      if (model_[id].graph->is_within(unrolled_)) uses.acquire(id);
    };
    for (const Node* node : unrolled_.nodes) for_each_use(*node, count_use);
    for (const ValueId id : results) count_use(id);
    if (!rw_.inline_branch(loop_, unrolled_)) return false;
    for_each_graph(unrolled_, [&](const Graph& graph) {
      for (const Node* node : graph.nodes) uses.note_reader(*node);
      if (&graph == &unrolled_) return;
      for (const Port& port : graph.outputs) uses.mark_output(port.value);
    });
    return true;
  }

 private:
  std::string_view numbered(std::string_view name, std::size_t trip) {
    return name.empty() || trips_ == 1 ? name : model_.arena.copy_text(text("{}_{}", name, trip));
  }

  ValueId copy_of(ValueId id) const {
    const auto found = copies_.find(id);
    return found != copies_.end() ? found->second : rw_.uses.resolve(id);
  }

  ValueId copy_value(ValueId id, Graph& graph) {
    if (id == kAbsent) return id;
    Value value = model_[id];
    value.graph = &graph;
    const ValueId copy = model_.add_value(value);
    copies_[id] = copy;
    return copy;
  }

  Node& copy_node(const Node& original, Graph& graph) {
    Node node = original;
    node.edited = true;
    node.callee = nullptr;
    node.inputs = model_.arena.copy<ValueId>(original.inputs);
    node.outputs = model_.arena.copy<ValueId>(original.outputs);
    node.attributes = model_.arena.copy<Attribute>(original.attributes);
    for (ValueId& id : node.inputs) id = copy_of(id);
    for (Attribute& attribute : node.attributes) {
      if (attribute.graph != nullptr) attribute.graph = &copy_graph(*attribute.graph, graph);
    }
    for (ValueId& id : node.outputs) id = copy_value(id, graph);
    Node& added = model_.add_node(node);
    if (const auto overload = model_.overloads.find(original.id); overload != model_.overloads.end()) {
      const std::string_view name = overload->second;
      model_.overloads[added.id] = name;
    }
    graph.nodes.push_back(&added);
    return added;
  }

  Graph& copy_graph(const Graph& source, Graph& parent) {
    Graph& graph = model_.add_graph(&parent, source.opsets);
    graph = source;
    graph.parent = &parent;
    graph.nodes.clear();
    for (Port& port : graph.inputs) port.value = copy_value(port.value, graph);
    for (ValueId& id : graph.initializers) {
      const bool is_copied = std::ranges::count(source.inputs, id, &Port::value) > 0;
      id = is_copied ? copy_of(id) : copy_value(id, graph);
    }
    for (Port& port : graph.listed_initializers) port.value = copy_of(port.value);
    for (const Node* node : source.nodes) copy_node(*node, graph);
    for (Port& port : graph.outputs) port.value = copy_of(port.value);
    return graph;
  }

  Rewriter& rw_;
  Model& model_;
  const Node& loop_;
  const Graph& body_;
  std::size_t trips_;
  Graph& unrolled_;
  HashMap<ValueId, ValueId> copies_;
};

std::optional<std::string_view> copying_obstacle(Rewriter& rw, const Node& loop, std::size_t trips) {
  Graph& body = *rw.op(loop).required("body", AttributeType::Graph).graph;
  std::size_t size = loop.inputs.size() + loop.outputs.size();
  for_each_graph(body, [&](const Graph& graph) { size += graph.nodes.size(); });
  const bool is_long = trips > kMostTrips || trips * size > kMostUnrolledNodes;
  if (trips > 1 && (is_long || rw.model.node_count() > kMostNodesEverMade)) return kTooLong;
  const auto is_unusual = [&](ValueId id) { return rw.model[id].is_input || rw.model[id].initializer->is_sparse; };
  if (std::ranges::any_of(body.initializers, is_unusual)) return "its body has a sparse or overridable initializer";
  const auto is_optional = [](const Port& port) {
    const Container container = port.declared != nullptr ? port.declared->type.container : Container::Tensor;
    return container == Container::Optional || container == Container::OptionalSequence;
  };
  if (std::ranges::any_of(body.inputs, is_optional)) return "it carries an optional value";
  return std::nullopt;
}

std::optional<Dim> single_integer(const Tensor& tensor) {
  return tensor.has_integers() && tensor.values.size() == 1 ? std::optional(tensor.values[0]) : std::nullopt;
}

// Nothing if that is not the same for all inputs.
std::optional<bool> truth_of(std::optional<Dim> value) {
  if (value && proves(not_equal(*value, 0))) return true;
  if (value && proves(equal(*value, 0))) return false;
  return std::nullopt;
}

std::optional<bool> loop_starts(Rewriter& rw, const Node& loop) {
  return loop.input(1) == kAbsent ? true : truth_of(single_integer(rw.tensor(loop.input(1))));
}

std::optional<std::int64_t> most_trips(Rewriter& rw, const Node& loop) {
  if (loop.input(0) == kAbsent) return kInt64Max;
  const auto stated = single_integer(rw.tensor(loop.input(0)));
  return stated ? stated->constant() : std::nullopt;
}

// Inference gives the body's condition as a formula of the iteration. The count stops one past the limit.
std::optional<std::size_t> count_trips(Rewriter& rw, const Node& loop) {
  const auto starts = loop_starts(rw, loop);
  const auto most = most_trips(rw, loop);
  if (starts == false || (most && *most <= 0)) return 0;
  if (!starts || !most) return std::nullopt;
  const Graph& body = rw.op(loop).subgraph("body");
  {
    const Facts::Scope scope(rw.knowledge.facts());
    rw.knowledge.abandon(body);
    rw.inference.apply_rule(loop, *body.parent);
  }
  if (!rw.knowledge.reached(body) || rw.knowledge.is_exhausted()) return std::nullopt;
  const auto iteration = single_integer(rw.knowledge[body.inputs[0].value]);
  const auto goes_on = single_integer(rw.knowledge[rw.uses.resolve(body.outputs[0].value)]);
  std::size_t trips = 1;
  for (; std::cmp_less(trips, *most) && trips <= kMostTrips; ++trips) {
    if (!iteration || !goes_on) return std::nullopt;
    const auto last_trip = [&](const Atom& atom) {
      return atom.self == *iteration ? std::optional(Dim(trips - 1)) : std::nullopt;
    };
    const auto repeats = truth_of(transform(*goes_on, last_trip));
    // Runtimes differ on whether the body can stop a Loop that is given no condition.
    if (!repeats || (!*repeats && loop.input(1) == kAbsent)) return std::nullopt;
    if (!*repeats) break;
  }
  return trips;
}

bool is_declared_vector(const Port& port) {
  return port.declared != nullptr && port.declared->type.shape && !port.declared->type.shape->empty();
}

bool unroll_loop(Rewriter& rw, const Node& loop, std::size_t trips) {
  const Graph& body = rw.op(loop).subgraph("body");
  const std::size_t carried = loop.inputs.size() - 2;
  if (loop.inputs.size() < 2 || body.inputs.size() != loop.inputs.size() || loop.outputs.size() < carried ||
      body.outputs.size() != loop.outputs.size() + 1)
    return cannot_lower(rw, loop, "its body does not match its inputs and outputs");
  if (trips == 0 && loop.outputs.size() > carried)
    return cannot_lower(rw, loop, "it never iterates, and runtimes differ on the shape of an empty stack");
  if (const auto why = copying_obstacle(rw, loop, trips)) return cannot_lower(rw, loop, *why);

  Unroller unroller(rw, loop, body, trips);
  static constexpr std::array<std::int64_t, 1> kOneElement{1};
  const auto condition_dims = std::span(kOneElement).first(is_declared_vector(body.inputs[1]) ? 1 : 0);
  Values inputs(loop.inputs);
  inputs[1] = rw.constant({.dtype = DType::Bool, .dims = condition_dims, .bytes = "\1"});
  std::vector<Values> stacks(loop.outputs.size() - carried);
  for (std::size_t trip = 0; trip < trips; ++trip) {
    inputs[0] = rw.constant(Dims{trip}, !is_declared_vector(body.inputs[0]));
    const Values outputs = unroller.run_trip(trip, inputs);
    std::copy_n(outputs.begin(), carried + 1, inputs.begin() + 1);
    for (std::size_t i = 0; i < stacks.size(); ++i) stacks[i].push_back(outputs[1 + carried + i]);
  }
  Values results(inputs.begin() + 2, inputs.end());
  for (const Values& items : stacks) results.push_back(unroller.stack(items, 0));
  return unroller.replace_loop(results);
}

bool unroll_scan(Rewriter& rw, const Node& scan) {
  if (rw.opset() < kFirstPlainScan) return cannot_lower(rw, scan, "a Scan of opset 8 has a length for each batch");
  Op op = rw.op(scan);
  const Graph& body = op.subgraph("body");
  const auto scanned = static_cast<std::size_t>(op.positive("num_scan_inputs"));
  const std::size_t carried = scan.inputs.size() - scanned;
  if (scanned > scan.inputs.size() || body.inputs.size() != scan.inputs.size() || scan.outputs.size() < carried ||
      body.outputs.size() != scan.outputs.size())
    return cannot_lower(rw, scan, "its body does not match its inputs and outputs");
  const auto entry = [&](std::string_view list, std::size_t i) {
    return i < op.integers(list).size() ? op.integers(list)[i] : 0;
  };
  Dims lengths;
  for (std::size_t i = 0; i < scanned; ++i) {
    const Shape shape = shape_of(rw, scan.input(carried + i));
    push_unique(lengths, shape[op.axis(entry("scan_input_axes", i), shape.size())]);
  }
  if (lengths.size() > 1 || lengths[0].constant() < 1) return cannot_lower(rw, scan, "its trip count is not fixed");
  const auto trips = static_cast<std::size_t>(lengths[0].offset());
  if (const auto why = copying_obstacle(rw, scan, trips)) return cannot_lower(rw, scan, *why);

  Unroller unroller(rw, scan, body, trips);
  Values inputs(scan.inputs);
  std::vector<Values> stacks(scan.outputs.size() - carried);
  for (std::size_t trip = 0; trip < trips; ++trip) {
    for (std::size_t i = 0; i < scanned; ++i) {
      const std::size_t index = entry("scan_input_directions", i) == 0 ? trip : trips - 1 - trip;
      const std::array along{int_attribute("axis", entry("scan_input_axes", i))};
      inputs[carried + i] = unroller.add("Gather", {scan.input(carried + i), rw.constant(Dims{index}, true)}, along);
    }
    const Values outputs = unroller.run_trip(trip, inputs);
    std::copy_n(outputs.begin(), carried, inputs.begin());
    for (std::size_t i = 0; i < stacks.size(); ++i) stacks[i].push_back(outputs[carried + i]);
  }
  Values results(std::span(inputs.data(), carried));
  for (std::size_t i = 0; i < stacks.size(); ++i) {
    if (entry("scan_output_directions", i) != 0) std::ranges::reverse(stacks[i]);
    results.push_back(unroller.stack(stacks[i], entry("scan_output_axes", i)));
  }
  return unroller.replace_loop(results);
}

}  // namespace

bool inline_single_trip(Rewriter& rw, const Node& node) {
  if (most_trips(rw, node) != 1 || loop_starts(rw, node) != true) return rw.decline("it is not known to run just once");
  // The Loop goes, and each stacked output takes an Unsqueeze.
  if (node.outputs.size() + 1 > node.inputs.size()) return rw.decline("it would save no node");
  return unroll_loop(rw, node, 1);
}

bool lower_loop(Rewriter& rw, const Node& node) {
  if (!rw.settings.lowering.unroll_loops) return rw.decline(kNotAskedFor);
  if (node.is("Scan")) return unroll_scan(rw, node);
  const auto trips = count_trips(rw, node);
  return trips ? unroll_loop(rw, node, *trips) : cannot_lower(rw, node, "its trip count is not fixed");
}

}  // namespace slicewise::rewrite
