// Batching a node by its mapping.
#include "ops/families/slicing.h"
#include "ops/values.h"
#include "rewrite/dynamic/batcher.h"

namespace slicewise::rewrite {
namespace {

// What a plan pays. Only their order matters: a copy costs more than any number of views.
constexpr int kMovedOperand = 100;
constexpr int kRepeatedOperand = 60;
constexpr int kNewAxis = 5;
constexpr int kMergedAxis = 3;
constexpr int kViewedOperand = 1;

Dims with_rank(Shape shape, std::size_t rank) {
  return concatenate({Dims(rank - std::min(rank, shape.size()), 1), shape});
}

}  // namespace

int Batcher::cost_of(ValueId id, const BatchPlan::Operand& operand) {
  const auto found = batched_.find(id);
  if (found == batched_.end()) return varying_.contains(id) ? 0 : kRepeatedOperand;
  const Batched& from = found->second;
  if (from.place.stride(from.shape) != operand.place->stride(operand.shape)) return kMovedOperand;
  return from.shape == operand.shape && from.place.axis == operand.place->axis ? 0 : kViewedOperand;
}

std::optional<BatchPlan> Batcher::plan_on_label(const Node& node, const Mapping& mapping, Label label, Dim inner) {
  BatchPlan plan;
  Dim size = 1;
  for (std::size_t k = 0; k < node.outputs.size(); ++k) {
    const std::size_t axis = *find_label(mapping.outputs[k], label);
    plan.outputs.push_back({shape_of(node.outputs[k]), BatchPlace{axis, inner}});
    if (node.outputs[k] != kAbsent) size = shape_of(node.outputs[k])[axis];
  }
  plan.cost = size == 1 ? 0 : kMergedAxis;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const ValueId id = node.inputs[i];
    const AxisUses& uses = mapping.inputs[i].axes;
    BatchPlan::Operand& operand = plan.inputs.emplace_back(BatchPlan::Operand{with_rank(shape_of(id), uses.size())});
    const auto axis = find_label(uses, label);
    // ONNX's inference takes an Einsum's sizes from the first operand that has the label.
    const bool stays_shared = !axis || (uses[*axis].broadcasts && !node.is("Einsum") && operand.shape[*axis] == 1);
    if (stays_shared && !varying_.contains(id)) continue;
    if (!axis || !proves_equal(operand.shape[*axis], size) || !has_plain_shape(id)) return std::nullopt;
    operand.place = {*axis, inner};
    plan.cost += cost_of(id, operand);
  }
  return plan;
}

std::optional<BatchPlan> Batcher::plan_on_new_axis(const Node& node, const Mapping& mapping) {
  if (mapping.spare_axis == SpareAxis::None) return std::nullopt;
  const auto with_new_axis = [&](Shape shape) -> BatchPlan::Operand {
    if (mapping.spare_axis == SpareAxis::First) return {concatenate({Dims{1}, shape}), BatchPlace{0}};
    return {concatenate({shape, Dims{1}}), BatchPlace{shape.size()}};
  };
  BatchPlan plan{.adds_axis = true, .cost = kNewAxis};
  for (const ValueId id : node.outputs) plan.outputs.push_back(with_new_axis(shape_of(id)));
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const ValueId id = node.inputs[i];
    const OperandUse& use = mapping.inputs[i];
    const bool joins = use.joins == Joins::Always || varying_.contains(id);
    if (joins && (use.joins == Joins::Never || !has_plain_shape(id))) return std::nullopt;
    plan.inputs.push_back(joins ? with_new_axis(with_rank(shape_of(id), use.axes.size())) : BatchPlan::Operand());
    if (joins) plan.cost += cost_of(id, plan.inputs.back());
  }
  return plan;
}

std::optional<BatchPlan> Batcher::plan_node(const Node& node, const Mapping& mapping) {
  std::optional<BatchPlan> best;
  const auto offer = [&](std::optional<BatchPlan> plan) {
    if (plan && (!best || plan->cost < best->cost)) best = std::move(plan);
  };
  const auto first = static_cast<std::size_t>(
      std::ranges::find_if(node.outputs, [](ValueId id) { return id != kAbsent; }) - node.outputs.begin());
  for (std::size_t axis = 0; axis < mapping.outputs[first].size(); ++axis) {
    const Label label = mapping.outputs[first][axis].label;
    if (!mapping.is_plain(label)) continue;
    // The batch goes outermost on the axis, or stays where an operand has it.
    Dims inners{shape_of(node.outputs[first])[axis]};
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const auto from = batched_.find(node.inputs[i]);
      const auto own = find_label(mapping.inputs[i].axes, label);
      if (from == batched_.end() || !own) continue;
      const Dims shape = with_rank(shape_of(node.inputs[i]), mapping.inputs[i].axes.size());
      if (const auto place = place_on_axis(shape, *own, from->second.place.stride(from->second.shape), 1))
        push_unique(inners, place->inner);
    }
    for (const Dim inner : inners) offer(plan_on_label(node, mapping, label, inner));
  }
  offer(plan_on_new_axis(node, mapping));
  return best;
}

void Batcher::apply(const Node& node, const Graph& graph, const Mapping& mapping, const BatchPlan& plan) {
  Node copy = node;
  copy.inputs = model_.arena.copy<ValueId>(node.inputs);
  copy.outputs = model_.arena.copy<ValueId>(node.outputs);
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (const auto& [shape, place] = plan.inputs[i]; place) copy.inputs[i] = arrange(node.inputs[i], shape, *place);
  }
  for (std::size_t k = 0; k < node.outputs.size(); ++k) {
    if (node.outputs[k] == kAbsent) continue;
    copy.outputs[k] = builder_.add_value(model_[node.outputs[k]].name);
    batched_[node.outputs[k]] = {copy.outputs[k], plan.outputs[k].shape, *plan.outputs[k].place};
  }
  if (mapping.size_operand) {
    const auto& [shape, place] = plan.outputs[0];
    Dims sizes = with_batch(shape, place->axis);
    if (node.is("Expand")) sizes[place->axis] = 1;
    copy.inputs[*mapping.size_operand] = builder_.sizes(sizes);
  }
  Op op = inference_.view(node, graph);
  if (node.is("Slice")) adapt_slice(copy, op, plan);
  if (plan.adds_axis && mapping.spare_axis == SpareAxis::First) adapt_to_new_axis(copy, op, mapping);
  builder_.place(copy);
}

// Its bounds on the batch's axis took all of one item.
void Batcher::adapt_slice(Node& copy, Op& op, const BatchPlan& plan) {
  std::array<Dims, 4> operands;
  auto& [starts, ends, axes, steps] = operands;
  for (const rules::AxisBounds& bounds : rules::slice_bounds(op)) {
    const bool holds_batch = !plan.adds_axis && bounds.axis == plan.inputs[0].place->axis;
    starts.push_back(holds_batch ? 0 : bounds.start);
    ends.push_back(holds_batch ? kInt64Max : bounds.end);
    axes.push_back(bounds.axis + std::size_t{plan.adds_axis});
    steps.push_back(holds_batch ? 1 : bounds.step);
  }
  for (std::size_t i = 0; i < operands.size(); ++i) put_input(model_, copy, i + 1, builder_.sizes(operands[i]));
}

// Every axis that the node names is now one further on.
void Batcher::adapt_to_new_axis(Node& copy, Op& op, const Mapping& mapping) {
  const AxisUses& uses = mapping.inputs[0].axes;
  if (mapping.axis) put_attribute(model_, copy, int_attribute("axis", static_cast<std::int64_t>(*mapping.axis + 1)));
  Integers whole_axes;
  for (std::size_t axis = 0; axis < uses.size(); ++axis) {
    if (uses[axis].label == kNoLabel) whole_axes.push_back(static_cast<std::int64_t>(axis + 1));
  }
  if (copy.op_type.starts_with("Reduce")) {
    const std::int64_t takes_input_since = copy.is("ReduceSum") ? 13 : 18;
    if (op.opset < takes_input_since) return put_attribute(model_, copy, builder_.list("axes", whole_axes));
    put_input(model_, copy, 1, builder_.sizes(Dims(whole_axes.begin(), whole_axes.end())));
  } else if (copy.op_type.starts_with("Cum")) {
    put_input(model_, copy, 1, builder_.scalar(whole_axes[0]));
  } else if (copy.is("Transpose")) {
    Integers order{0};
    for (Label label = 0; label < std::ssize(uses); ++label)
      order.push_back(static_cast<std::int64_t>(*find_label(uses, label) + 1));
    put_attribute(model_, copy, builder_.list("perm", order));
  } else if (copy.is("Tile")) {
    put_input(model_, copy, 1, builder_.sizes(concatenate({Dims{1}, op.elements(1)})));
  } else if (copy.is("Pad")) {
    Dims before{0};
    Dims after{0};
    for (const auto& [leading, trailing] : rules::pad_amounts(op)) {
      before.push_back(leading);
      after.push_back(trailing);
    }
    copy.inputs = copy.inputs.first(std::min<std::size_t>(copy.inputs.size(), 3));
    put_input(model_, copy, 1, builder_.sizes(concatenate({before, after})));
  }
}

// With the items of the data side by side on its axis, each item's indices get an offset.
void Batcher::batch_gather(const Node& node, const Graph& graph) {
  Op op = inference_.view(node, graph);
  const Shape data = op.shape(0);
  const std::size_t axis = op.axis(op.integer("axis", 0), data.size());
  const Dims index_shape = concatenate({Dims{1}, op.shape(1)});
  ValueId source = node.input(0);
  ValueId indices = stack(node.input(1));
  if (batched_.contains(source)) {
    const ValueId size = builder_.scalar(data[axis]);
    const ValueId starts = builder_.add("Range", {builder_.scalar(0), builder_.scalar(data[axis] * count_), size});
    const ValueId offsets = builder_.reshape(starts, with_batch(Dims(index_shape.size(), 1), 0));
    const ValueId wide =
        builder_.add("Cast", {indices}, {int_attribute("to", static_cast<std::int64_t>(DType::Int64))});
    indices = builder_.add("Add", {builder_.add("Mod", {wide, size}), offsets});
    source = arrange(source, data, {axis, data[axis]});
  }
  const ValueId result =
      builder_.add("Gather", {source, indices}, {int_attribute("axis", static_cast<std::int64_t>(axis))});
  batched_[node.output(0)] = {result, concatenate({data.first(axis), index_shape, data.subspan(axis + 1)}), {axis}};
}

}  // namespace slicewise::rewrite
