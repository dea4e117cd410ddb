#include "rewrite/extract/narrowing.h"

#include "ops/families/slicing.h"
#include "ops/operators.h"

namespace slicewise::rewrite {
namespace {

Dims counts_of(const TensorPart& box) {
  Dims counts;
  for (const Window& window : box) counts.push_back(window.count);
  return counts;
}

}  // namespace

Narrower::Narrower(Model& model, Inference& inference)
    : needs(inference, Purpose::Running), builder(model, inference.result()), model_(model), inference_(inference) {
  needs.is_usable = [this](Dim bound) { return builder.can_spell(Dims{bound}); };
  needs.has_known_sizes = [this](ValueId id) {
    return inference_.result()[id].ranked && builder.can_spell(shape_of(id));
  };
}

ValueId Narrower::take(ValueId id, std::span<const Window> windows) {
  const auto found = held_.find(id);
  if (found == held_.end()) return builder.slice(id, shape_of(id), windows);
  const Held& held = found->second;
  Windows inner(windows);
  for (std::size_t axis = 0; axis < inner.size(); ++axis) {
    const Dim offset = inner[axis].start - held.box[axis].start;
    // An empty window may start anywhere.
    inner[axis].start = proves(at_least(inner[axis].count, 1)) ? offset : max(offset, 0);
  }
  return builder.slice(held.id, counts_of(held.box), inner);
}

ValueId Narrower::take_whole(ValueId id) {
  return held_.contains(id) ? take(id, rules::whole_windows(shape_of(id))) : id;
}

// A value that turns out whole keeps its id, so that subgraphs and other readers find it.
void Narrower::hold(ValueId old, ValueId id, const TensorPart& box) {
  if (!needs.is_needed(old)) return;
  held_[old] = {id, box};
  if (needs.part_of(old) != nullptr) return;
  builder.assign(old, take_whole(old));
  held_.erase(old);
}

void Narrower::run() {
  for (Node* node : std::exchange(model_.main->nodes, {})) {
    if (std::ranges::none_of(node->outputs, [&](ValueId id) { return needs.is_needed(id); })) continue;
    if (const NodePart* part = needs.part_of(*node)) {
      narrow(*node, *part);
    } else {
      keep(*node);
    }
  }
}

void Narrower::keep(Node& node) {
  const bool measures = node.is("Shape") || node.is("Size");
  const ValueId measured = node.input(0);
  if (!measures || (!held_.contains(measured) && (needs.is_needed(measured) || model_[measured].producer == nullptr)))
    return model_.main->nodes.push_back(&node);
  builder.assign_sizes(node.output(0), inference_.knowledge().current(node.output(0)));
}

// Each piece is taken straight from what is held of the input.
void Narrower::narrow_pick(const Node& node) {
  Op op = inference_.view(node, *model_.main);
  for (std::size_t k = 0; k < node.outputs.size(); ++k) {
    const ValueId old = node.outputs[k];
    if (!needs.is_needed(old)) continue;
    Windows windows = node.is("Slice") ? rules::slice_windows(op) : rules::whole_windows(op.shape(0));
    if (node.is("Split")) {
      const auto [axis, pieces] = rules::split_windows(op);
      windows[axis] = pieces[k];
    }
    const TensorPart box = needs.part_of(old) != nullptr ? *needs.part_of(old) : rules::whole_windows(shape_of(old));
    for (std::size_t axis = 0; axis < box.size(); ++axis) windows[axis] = windows[axis].then(box[axis]);
    hold(old, take(node.input(0), windows), box);
  }
}

// With fixed sizes a Conv needs no margin: its pads can be just those that the part reaches.
void Narrower::pad_exactly(const Node& node, NodePart& part, Node& copy) {
  const Op op = inference_.view(node, *model_.main);
  const TensorPart* wanted = needs.part_of(node.output(0));
  if (wanted == nullptr || op.word("auto_pad", "NOTSET") != "NOTSET") return;
  const std::size_t spatial = wanted->size() - 2;
  Integers pads(op.integers("pads"));
  pads.resize(2 * spatial);
  for (std::size_t i = 0; i < spatial; ++i) {
    const std::size_t axis = i + 2;
    const auto& link = part.mapping->inputs[0].axes[axis].link;
    if (!link || !part.gives[0][axis].count.is_unknown()) continue;
    const Window& window = (*wanted)[axis];
    const auto bounds = as_constants(Dims{link->first(window.start), link->last(window.last()) + 1, op.shape(0)[axis]});
    if (!bounds) continue;
    const auto [first, end, size] = std::array{(*bounds)[0], (*bounds)[1], (*bounds)[2]};
    if (end <= 0 || first >= size) continue;
    pads[i] = std::max<std::int64_t>(-first, 0);
    pads[i + spatial] = std::max<std::int64_t>(end - size, 0);
    (*part.reads[0])[axis] = {first + pads[i], 1, end - first - pads[i] - pads[i + spatial]};
    part.gives[0][axis] = window;
  }
  put_attribute(model_, copy, builder.list("pads", pads));
}

void Narrower::narrow_flat_product(const Node& reshape, const NodePart& part) {
  Node gemm = *part.flat_product;
  const ValueId rows = take(model_[gemm.input(0)].producer->input(0), *part.reads[0]);
  const Dims counts = counts_of(part.gives[0]);
  const Dims matrix{product(Shape(counts).first(counts.size() - 1)), shape_of(gemm.input(0))[1]};
  put_input(model_, gemm, 0, builder.reshape(rows, matrix));
  gemm.outputs = {model_.arena.make(builder.add_value()), 1};
  builder.place(gemm);
  hold(reshape.output(0), builder.reshape(gemm.output(0), counts), part.gives[0]);
}

void Narrower::narrow(const Node& node, const NodePart& planned) {
  if (planned.flat_product != nullptr) return narrow_flat_product(node, planned);
  if (node.is("Slice") || node.is("Split")) return narrow_pick(node);
  NodePart part = planned;
  if (has_trait(node, kKeepsOrder))
    return hold(node.output(0), builder.reshape(take(node.input(0), *part.reads[0]), counts_of(part.gives[0])),
                part.gives[0]);
  Node copy = node;
  if (node.is("Conv")) pad_exactly(node, part, copy);
  SmallVector<ValueId> inputs;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.is("Concat") && contains(part.unread, i)) continue;
    inputs.push_back(part.reads[i] ? take(node.inputs[i], *part.reads[i]) : node.inputs[i]);
  }
  Op op = inference_.view(node, *model_.main);
  if (const auto index = single_index(op); index && needs.is_usable(*index)) inputs[1] = builder.scalar(0);
  if (const auto operand = part.mapping->size_operand) {
    Dims sizes = counts_of(part.gives[0]);
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      if (!sizes[axis].is_unknown()) continue;
      const Link& link = *part.mapping->inputs[0].axes[axis].link;
      sizes[axis] = (*part.reads[0])[axis].count * floor_div(link.divisor, link.stride);
    }
    inputs[*operand] = builder.sizes(sizes);
  }
  copy.inputs = model_.arena.copy<ValueId>(inputs);
  copy.outputs = model_.arena.copy<ValueId>(node.outputs);
  for (ValueId& id : copy.outputs) id = id != kAbsent ? builder.add_value(model_[id].name) : kAbsent;
  builder.place(copy);
  for (std::size_t k = 0; k < node.outputs.size(); ++k) hold(node.outputs[k], copy.outputs[k], part.gives[k]);
}

}  // namespace slicewise::rewrite
