#include "rewrite/dynamic/batcher.h"

#include "ops/operators.h"
#include "ops/values.h"
#include "rewrite/engine/staging.h"
#include "rewrite/simplify.h"

namespace slicewise::rewrite {
namespace {

bool measures(const Node& node) { return node.is("Shape") || node.is("Size"); }

bool is_plain_tensor(Inference& inference, const Builder& builder, ValueId id) {
  const Tensor tensor = inference.knowledge().current(id);
  return tensor.ranked && tensor.container == Container::Tensor && builder.can_spell(tensor.shape) &&
         !contains(tensor.shape, Dim(0));
}

// How many times the items come round in row-major order.
Dim count_rounds(Shape shape, BatchPlace place) {
  if (place.inner == shape[place.axis]) return product(shape.first(place.axis));
  return product(shape.first(place.axis)) * divide_exactly(shape[place.axis], place.inner).value_or(Dim::unknown());
}

// An output whose items may differ in shape becomes a sequence, which older Loops cannot carry.
void allow_sequences_in_loops(Model& model, const Options& options) {
  constexpr std::int64_t kCarriesSequences = 13;
  if (opset_in_force(*model.main) >= kCarriesSequences) return;
  Inference inference(model, *model.main, options);
  const Builder builder(model, inference.result());
  const auto is_plain = [&](const Port& port) { return is_plain_tensor(inference, builder, port.value); };
  if (!std::ranges::all_of(model.main->outputs, is_plain))
    simplify(model, options, {.exact = true, .opset = kCarriesSequences});
}

// A vector operand, or a Gemm's, leaves the batch no axis. As a MatMul of matrices the node can take a new one.
void spell_products_as_matrices(Model& model, const Options& options) {
  const auto is_product = [](const Node* node) { return node->is("Gemm") || node->is("MatMul"); };
  if (std::ranges::none_of(model.main->nodes, is_product)) return;
  Inference inference(model, *model.main, options);
  Builder builder(model, inference.result());
  const auto is_constant = [&](ValueId id) {
    return model[id].initializer != nullptr || (model[id].producer != nullptr && model[id].producer->is("Constant"));
  };
  for (Node* node : std::exchange(model.main->nodes, {})) {
    const Tensor& result = inference.result()[node->output(0)];
    const auto shape_of = [&](std::size_t i) { return inference.result()[node->input(i)].shape; };
    const bool is_known =
        is_product(node) && result.ranked && builder.can_spell(shape_of(0)) && builder.can_spell(shape_of(1));
    const bool has_vector = is_known && (shape_of(0).size() == 1 || shape_of(1).size() == 1);
    const bool is_plain_gemm = is_known && node->is("Gemm") && !is_constant(node->input(0)) &&
                               !is_constant(node->input(1)) &&
                               std::ranges::none_of(node->attributes, [](const Attribute& each) {
                                 return each.type == AttributeType::Float && each.number != 1;
                               });
    if (!has_vector && !is_plain_gemm) {
      model.main->nodes.push_back(node);
      continue;
    }
    const auto factor = [&](std::size_t i, std::string_view transposes) {
      const Shape shape = shape_of(i);
      if (shape.size() == 1) return builder.reshape(node->input(i), i == 0 ? Dims{1, shape[0]} : Dims{shape[0], 1});
      const Attribute* flag = node->attribute(transposes);
      return flag != nullptr && flag->integer != 0 ? builder.transpose(node->input(i), {1, 0}) : node->input(i);
    };
    ValueId product = builder.add("MatMul", {factor(0, "transA"), factor(1, "transB")});
    if (has_vector) product = builder.reshape(product, result.shape);
    builder.assign(node->output(0),
                   node->input(2) != kAbsent ? builder.add("Add", {product, node->input(2)}) : product);
  }
  builder.finish();
}

}  // namespace

Batcher::Batcher(Model& model, const Options& options, const BatchRequest& request, TransformReport& report)
    : model_(model),
      request_(request),
      report_(report),
      inference_(model, *model.main, options),
      builder_(model, inference_.result()),
      count_(inference_.knowledge().context().symbol(request.name, {1, kMaxSize})) {}

void Batcher::run() {
  for (const auto [input, axis] : request_.inputs) {
    builder_.bind(count_, input, axis);
    varying_.insert(input);
    batched_[input] = {input, shape_of(input), {axis}};
  }
  for (const auto& [id, how] : inference_.result().findings.hazards) {
    if (!request_.may_loop) fail<ModelError>("runtimes disagree on {}: {}", model_.describe(model_.node(id)), how);
  }
  mark_varying(*model_.main);
  std::vector<Node*> unbatchable;
  for (Node* node : model_.main->nodes) {
    const std::string why = obstacle(*node, *model_.main);
    if (why.empty()) continue;
    if (!request_.may_loop)
      fail<ModelError>("{} cannot be batched: {}; --loop runs it for one item at a time", model_.describe(*node), why);
    report_.changes.push_back({model_.describe(*node), text("runs for one item at a time: {}", why)});
    unbatchable.push_back(node);
  }
  if (unbatchable.empty()) {
    batch_graph(*model_.main);
  } else {
    loop_over_items(unbatchable);
  }
  HashMap<ValueId, const Port*> done;
  for (Port& output : model_.main->outputs) {
    const auto [first, is_new] = done.try_emplace(output.value, &output);
    if (!is_new) output = *first->second;
    if (is_new && !model_[output.value].is_input) batch_output(output);
  }
  for (const auto [input, axis] : request_.inputs) declare_extent(model_, input, axis, {-1, request_.name});
  builder_.finish();
}

bool Batcher::has_plain_shape(ValueId id) { return is_plain_tensor(inference_, builder_, id); }

bool Batcher::reads_varying(const Node& node) const {
  bool reads = false;
  for_each_use(node, [&](ValueId id) { reads |= varying_.contains(id); });
  return reads;
}

void Batcher::mark_varying(const Graph& graph) {
  for (const Node* node : graph.nodes) {
    if (measures(*node) && has_plain_shape(node->input(0))) continue;
    if (node->is("Loop")) mark_varying_in_loop(*node);
    if (node->is("If")) for_each_subgraph(*node, [&](const Graph& branch) { mark_varying(branch); });
    // Each item has its own draw.
    const bool is_random = has_trait(*node, kRandom) && !node->is("Dropout");
    if (reads_varying(*node) || is_random) varying_.insert(node->outputs.begin(), node->outputs.end());
  }
  varying_.erase(kAbsent);
}

std::string Batcher::obstacle(const Node& node, const Graph& graph) {
  const auto varies = [&](ValueId id) { return varying_.contains(id); };
  if (std::ranges::none_of(node.outputs, varies)) return {};
  const auto is_open = [&](ValueId id) { return varies(id) && !has_plain_shape(id); };
  if (std::ranges::any_of(node.outputs, is_open) || std::ranges::any_of(node.inputs, is_open))
    return "it has a tensor that is empty, or whose shape is unknown or depends on values";
  if (node.is("If") || node.is("Loop")) return obstacle_in_subgraphs(node);
  if (has_trait(node, kKeepsOrder))
    return std::ranges::any_of(node.inputs.subspan(1), varies) ? "its shape depends on values" : "";
  Op op = inference_.view(node, graph);
  const auto mapping = find_mapping(op);
  if (!mapping) return "it is not known to treat any axis index by index";
  const bool gathers = node.is("Gather") && has_plain_shape(node.input(0)) && has_plain_shape(node.input(1));
  return gathers || plan_node(node, *mapping) ? "" : "it has no axis that all its varying operands could share";
}

void Batcher::batch_graph(Graph& graph) {
  const Override current(builder_.graph, &graph);
  for (Node* node : std::exchange(graph.nodes, {})) batch_node(*node, graph);
}

bool Batcher::measures_item(const Node& node) {
  return measures(node) && varying_.contains(node.input(0)) && has_plain_shape(node.input(0));
}

void Batcher::spell_measure(const Node& node) {
  const Tensor sizes = inference_.knowledge().current(node.output(0));
  if (!sizes.has_values || !builder_.can_spell(sizes.values))
    fail<ModelError>("{} cannot be batched: its result is not known", model_.describe(node));
  builder_.assign_sizes(node.output(0), sizes);
}

void Batcher::batch_node(Node& node, const Graph& graph) {
  try {
    rewrite_node(node, graph);
  } catch (const Undetermined&) {
    fail<ModelError>("{} cannot be batched: its sizes cannot be computed from the inputs' shapes",
                     model_.describe(node));
  }
}

void Batcher::rewrite_node(Node& node, const Graph& graph) {
  if (measures_item(node)) return spell_measure(node);
  bool reads_batch = false;
  for_each_use(node, [&](ValueId id) { reads_batch |= batched_.contains(id); });
  if (!reads_batch) return builder_.graph->nodes.push_back(&node);
  if (node.has_subgraphs) return batch_subgraphs(node);
  if (has_trait(node, kKeepsOrder)) {
    batched_.emplace(node.output(0), Batched(batched_.at(node.input(0))));
    return;
  }
  Op op = inference_.view(node, graph);
  const auto mapping = find_mapping(op);
  if (!mapping) throw Undetermined();
  if (const auto plan = plan_node(node, *mapping)) return apply(node, graph, *mapping, *plan);
  if (!node.is("Gather")) throw Undetermined();
  batch_gather(node, graph);
}

void Batcher::batch_output(Port& output) {
  const ValueId old = output.value;
  const std::string subject = quote(model_[old].name);
  if (sequences_.contains(old)) {
    declare(model_, output, {Container::Sequence, inference_.result()[old].dtype});
    report_.changes.push_back({subject, "is a sequence with a tensor for each item"});
    return;
  }
  const auto asked = request_.outputs.find(std::string(model_[old].name));
  const bool is_shared = !batched_.contains(old);
  if (asked != request_.outputs.end() && !asked->second && !is_shared)
    fail<ModelError>("the output {} differs from item to item", subject);
  if (is_shared && ((asked != request_.outputs.end() && !asked->second) || !has_plain_shape(old))) return;
  Dims shape(shape_of(old));
  // Of the axes of size 1, the one where the items already are.
  std::optional<std::size_t> axis = asked != request_.outputs.end() ? asked->second : std::nullopt;
  int least = axis ? 0 : kMany;
  for (std::size_t each = 0; each < shape.size(); ++each) {
    const int cost = shape[each] == 1 ? cost_of(old, {shape, BatchPlace{each}}) : kMany;
    if (cost < least) axis = each;
    least = std::min(least, cost);
  }
  if (!axis) {
    shape.insert(shape.begin(), 1);
    report_.changes.push_back({subject, "had no axis of size 1, so it has a new first one for the batch"});
  }
  const ValueId result = arrange(old, shape, {axis.value_or(0), shape[axis.value_or(0)]});
  if (is_shared) {
    // The old value is still read, so the new one takes over its name.
    output.value = builder_.add_value(model_[old].name);
    model_[output.value].declared = model_[old].declared;
  }
  builder_.assign(output.value, result);
  forget_shape(model_, output);
}

Dims Batcher::with_batch(Shape shape, std::size_t axis) const {
  Dims whole(shape);
  whole[axis] = whole[axis] * count_;
  return whole;
}

// The elements in the order that the new place gives them.
ValueId Batcher::move_items(const Batched& from, Shape shape, BatchPlace place) {
  const Dim old_stride = from.place.stride(from.shape);
  const Dim new_stride = place.stride(shape);
  const Dim old_rounds = count_rounds(from.shape, from.place);
  const Dim new_rounds = count_rounds(shape, place);
  const auto swap_middle = [&](ValueId id, const Dims& blocks) {
    return builder_.transpose(builder_.reshape(id, blocks), {0, 2, 1, 3});
  };
  if (const auto ratio = old_stride == 0 ? std::nullopt : divide_exactly(new_stride, old_stride))
    return swap_middle(from.id, {new_rounds, *ratio, count_, old_stride});
  if (const auto ratio = new_stride == 0 ? std::nullopt : divide_exactly(old_stride, new_stride))
    return swap_middle(from.id, {old_rounds, count_, *ratio, new_stride});
  const ValueId item_by_item = swap_middle(from.id, {1, old_rounds, count_, old_stride});
  return swap_middle(item_by_item, {1, count_, new_rounds, new_stride});
}

ValueId Batcher::arrange(ValueId id, Shape shape, BatchPlace place) {
  const Dims whole = with_batch(shape, place.axis);
  const Dim stride = place.stride(shape);
  if (stride.is_unknown()) throw Undetermined();
  const auto found = batched_.find(id);
  if (found == batched_.end()) {
    const bool has_axis = shape[place.axis] == 1;
    const Dims blocks{count_rounds(shape, place), 1, stride};
    const Dims source = has_axis ? Dims(shape) : blocks;
    const Dims repeats = with_batch(Dims(source.size(), 1), has_axis ? place.axis : 1);
    const ValueId repeated = builder_.add("Expand", {builder_.reshape(id, source), builder_.sizes(repeats)});
    return has_axis ? repeated : builder_.reshape(repeated, whole);
  }
  const Batched& from = found->second;
  if (from.place.stride(from.shape) != stride) return builder_.reshape(move_items(from, shape, place), whole);
  return with_batch(from.shape, from.place.axis) == whole ? from.id : builder_.reshape(from.id, whole);
}

ValueId Batcher::stack(ValueId id) { return arrange(id, concatenate({Dims{1}, shape_of(id)}), {}); }

void Batcher::set_stacked(ValueId original, ValueId stacked) {
  batched_[original] = {stacked, concatenate({Dims{1}, shape_of(original)}), {}};
}

void add_batch(Model& model, const Options& options, const BatchRequest& request, TransformReport& report) {
  try {
    if (request.may_loop) allow_sequences_in_loops(model, options);
    spell_products_as_matrices(model, options);
    Batcher(model, options, request, report).run();
  } catch (const Undetermined&) {
    fail<ModelError>("a size that the batch needs cannot be computed from the inputs' shapes");
  }
}

}  // namespace slicewise::rewrite
