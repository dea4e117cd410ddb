#include "rewrite/dynamic/batcher.h"

#include "ops/operators.h"
#include "ops/values.h"
#include "rewrite/engine/staging.h"

namespace slicewise::rewrite {
namespace {

bool measures(const Node& node) { return node.is("Shape") || node.is("Size"); }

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
  HashSet<ValueId> done;
  for (Port& output : model_.main->outputs) {
    if (!model_[output.value].is_input && done.insert(output.value).second) batch_output(output);
  }
  for (const auto [input, axis] : request_.inputs) declare_extent(model_, input, axis, {-1, request_.name});
  builder_.finish();
}

bool Batcher::has_plain_shape(ValueId id) {
  const Tensor tensor = inference_.knowledge().current(id);
  return tensor.ranked && tensor.container == Container::Tensor && builder_.can_spell(tensor.shape) &&
         !contains(tensor.shape, Dim(0));
}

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

void Batcher::batch_node(Node& node, const Graph& graph) {
  const auto found = batched_.find(node.input(0));
  if (measures(node) && found != batched_.end()) {
    const Tensor sizes = inference_.knowledge().current(node.output(0));
    return builder_.assign(node.output(0),
                           sizes.shape.empty() ? builder_.scalar(sizes.values[0]) : builder_.sizes(sizes.values));
  }
  bool reads_batch = false;
  for_each_use(node, [&](ValueId id) { reads_batch |= batched_.contains(id); });
  if (!reads_batch) return builder_.graph->nodes.push_back(&node);
  if (node.has_subgraphs) return batch_subgraphs(node);
  if (has_trait(node, kKeepsOrder)) {
    batched_.emplace(node.output(0), Batched(found->second));
    return;
  }
  Op op = inference_.view(node, graph);
  const Mapping mapping = *find_mapping(op);
  if (const auto plan = plan_node(node, mapping)) return apply(node, graph, mapping, *plan);
  batch_gather(node, graph);
}

void Batcher::batch_output(Port& output) {
  const ValueId old = output.value;
  const std::string subject = quote(model_[old].name);
  if (const auto sequence = sequences_.find(old); sequence != sequences_.end()) {
    builder_.assign(old, sequence->second);
    declare(model_, output, {Container::Sequence, inference_.result()[old].dtype});
    report_.changes.push_back({subject, "is a sequence with a tensor for each item"});
    return;
  }
  const auto asked = request_.outputs.find(old);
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

// From items that lie `from` apart to items that lie `to` apart.
ValueId Batcher::move_items(ValueId id, Dim volume, Dim from, Dim to) {
  const auto outwards = divide_exactly(to, from);
  const auto inwards = divide_exactly(from, to);
  if (!outwards && !inwards) return move_items(move_items(id, volume, from, volume), volume, volume, to);
  const Dim outer = divide_exactly(volume, outwards ? to : from).value_or(Dim::unknown());
  const Dims blocks = outwards ? Dims{outer, *outwards, count_, from} : Dims{outer, count_, *inwards, to};
  return builder_.transpose(builder_.reshape(id, blocks), {0, 2, 1, 3});
}

ValueId Batcher::arrange(ValueId id, Shape shape, BatchPlace place) {
  const Dims whole = with_batch(shape, place.axis);
  const Dim stride = place.stride(shape);
  const auto found = batched_.find(id);
  if (found == batched_.end()) {
    const bool has_axis = shape[place.axis] == 1;
    const Dims blocks{divide_exactly(product(shape), stride).value_or(Dim::unknown()), 1, stride};
    const Dims source = has_axis ? Dims(shape) : blocks;
    const Dims repeats = with_batch(Dims(source.size(), 1), has_axis ? place.axis : 1);
    const ValueId repeated = builder_.add("Expand", {builder_.reshape(id, source), builder_.sizes(repeats)});
    return has_axis ? repeated : builder_.reshape(repeated, whole);
  }
  const Batched& from = found->second;
  const Dim old_stride = from.place.stride(from.shape);
  if (old_stride != stride) return builder_.reshape(move_items(from.id, product(shape), old_stride, stride), whole);
  return with_batch(from.shape, from.place.axis) == whole ? from.id : builder_.reshape(from.id, whole);
}

ValueId Batcher::stack(ValueId id) { return arrange(id, concatenate({Dims{1}, shape_of(id)}), {}); }

void Batcher::set_stacked(ValueId original, ValueId stacked) {
  batched_[original] = {stacked, concatenate({Dims{1}, shape_of(original)}), {}};
}

void add_batch(Model& model, const Options& options, const BatchRequest& request, TransformReport& report) {
  try {
    spell_products_as_matrices(model, options);
    Batcher(model, options, request, report).run();
  } catch (const Undetermined&) {
    fail<ModelError>("a size that the batch needs cannot be computed from the inputs' shapes");
  }
}

}  // namespace slicewise::rewrite
