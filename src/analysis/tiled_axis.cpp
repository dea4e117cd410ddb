#include "analysis/tiled_axis.h"

#include <numeric>

#include "ops/operators.h"

namespace slicewise {
namespace {

bool reads_only_sizes(const Node& node) { return node.is("Shape") || node.is("Size"); }

// Whether the operand only says which elements the result has. The links and the result's shape show its effect.
bool gives_sizes(const Node& node, std::size_t input) {
  if (node.is("Pad")) return input == 1;
  if (node.is("Slice")) return input == 1 || input == 2;
  return input > 0 && (node.is("Reshape") || node.is("Expand") || node.is("Resize") || node.is("Split"));
}

std::vector<const Node*> nodes_behind_outputs(const Graph& graph) {
  HashSet<ValueId> read;
  for (const Port& output : graph.outputs) read.insert(output.value);
  std::vector<const Node*> nodes;
  for (const Node* node : std::views::reverse(graph.nodes)) {
    if (std::ranges::none_of(node->outputs, [&](ValueId id) { return read.contains(id); })) continue;
    for_each_use(*node, [&](ValueId id) { read.insert(id); });
    nodes.push_back(node);
  }
  std::ranges::reverse(nodes);
  return nodes;
}

}  // namespace

std::optional<std::int64_t> value_at(Dim dim, const Sizes& sizes) {
  const auto size_of = [&](std::string_view name) {
    const auto found = sizes.find(name);
    return found != sizes.end() ? std::optional(found->second) : std::nullopt;
  };
  return substitute(dim, size_of).constant();
}

TiledAxis::TiledAxis(Inference& inference, std::vector<std::string> names, Sizes whole)
    : inference_(inference), model_(inference.result().model), names_(std::move(names)), whole_(std::move(whole)) {
  for (const Port& input : model_.main->inputs) start(input.value);
  for (const Node* node : nodes_behind_outputs(*model_.main)) visit(*node);
  for (const Port& output : model_.main->outputs) {
    if (sized_.contains(output.value)) refuse(*model_[output.value].producer, "computes an output from its size");
  }
  overlap_ = find_overlap();
}

const Track* TiledAxis::track(ValueId id) const {
  const auto found = tracks_.find(id);
  return found != tracks_.end() ? &found->second : nullptr;
}

// The next tile's margin must end where this one's begins, or before. Take the whole as this one.
std::int64_t TiledAxis::find_overlap() const {
  std::int64_t step = ceil_div(size(), alignment_).offset() * alignment_;
  for (const Port& output : model_.main->outputs) {
    const Track* last = track(output.value);
    if (last == nullptr) continue;
    const std::int64_t exact = last->size - last->before - last->after;
    step = std::min(step, floor_quotient(exact, last->scale.of(alignment_)) * alignment_);
  }
  return size() - step;
}

std::optional<std::string> TiledAxis::objection(std::int64_t tile_size) const {
  Sizes sizes = whole_;
  for (const std::string& name : names_) sizes[name] = tile_size;
  for (const auto& [node, dim, scale, least] : expectations_) {
    const std::int64_t expected = in_whole(*node, dim) - (scale ? scale->of(size() - tile_size) : 0);
    if (expected < least) return refusal(*node, "needs a longer tile");
    if (value_at(dim, sizes) != expected)
      return refusal(*node, "works from its size or its end, which a tile would change");
  }
  return std::nullopt;
}

bool TiledAxis::varies(Dim dim) const {
  const auto is_tiled = [&](const std::string& name) { return contains(names_, name); };
  return !dim.is_constant() && std::ranges::any_of(symbol_names(dim), is_tiled);
}

std::int64_t TiledAxis::in_whole(const Node& node, Dim dim) const {
  const auto value = value_at(dim, whole_);
  if (!value) refuse(node, "has a size that does not follow from the inputs' shapes");
  return *value;
}

std::string TiledAxis::refusal(const Node& node, std::string_view why) const {
  return text("cannot tile along {}: {} {}", printable(names_[0]), model_.describe(node), why);
}

void TiledAxis::start(ValueId input) {
  const Shape shape = inference_.result().interface.declared(input).shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!varies(shape[axis])) continue;
    if (as_atom(shape[axis]) == nullptr || !tracks_.try_emplace(input, Track{axis, {}, size()}).second) {
      fail<ModelError>("cannot tile along {}: {} is {}; give each axis a name of its own with --input-shape",
                       printable(names_[0]), quote(model_[input].name), to_string(shape));
    }
  }
}

void TiledAxis::visit(const Node& node) {
  bool has_axis = false;
  for_each_use(node, [&](ValueId id) { has_axis |= tracks_.contains(id); });
  if (!has_axis || reads_only_sizes(node)) return note_sizes(node);
  const std::vector<AxisLink> links = links_of(node);
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const Track* from = track(node.inputs[i]);
    if (from == nullptr) continue;
    const std::size_t axis = from->axis;
    for (std::size_t k = 0; k < node.outputs.size(); ++k) {
      if (node.outputs[k] == kAbsent) continue;
      const auto found = std::ranges::find_if(
          links, [&](const AxisLink& each) { return each.input == i && each.from_axis == axis && each.output == k; });
      if (found == links.end()) refuse(node, "reads the whole axis");
      follow(node, *found);
    }
  }
  for (const AxisLink& link : links) check_partner(node, link);
  check_sized_operands(node);
  for (const ValueId id : node.outputs) {
    if (id != kAbsent) check_result(node, id);
  }
}

// Sizes that are taken from other axes, such as the number of channels, are the same in every tile.
void TiledAxis::note_sizes(const Node& node) {
  bool is_sized = false;
  for_each_use(node, [&](ValueId id) { is_sized |= sized_.contains(id) || tracks_.contains(id); });
  if (!is_sized) return;
  const auto is_fixed = [&](Dim dim) { return value_at(dim, whole_) && !varies(dim); };
  for (const ValueId id : node.outputs) {
    const Tensor tensor = inference_.knowledge().current(id);
    if (id != kAbsent && !(tensor.has_integers() && std::ranges::all_of(tensor.values, is_fixed))) sized_.insert(id);
  }
}

void TiledAxis::check_sized_operands(const Node& node) const {
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (sized_.contains(node.inputs[i]) && !gives_sizes(node, i))
      refuse(node, text("reads {}, which is computed from the axis's size", quote(model_[node.inputs[i]].name)));
  }
}

// The axis may be split or joined, as long as it stays outermost among those that it is regrouped with.
AxisLink TiledAxis::link_of_view(const Node& node) {
  const Track* source = track(node.input(0));
  const Shape from = shape_of(node.input(0));
  const Shape to = shape_of(node.output(0));
  const auto found = std::ranges::find_if(to, [&](Dim dim) { return varies(dim); });
  if (source == nullptr || found == to.end()) refuse(node, "mixes it with other axes");
  const auto axis = static_cast<std::size_t>(found - to.begin());
  const std::int64_t from_inner = in_whole(node, product(from.subspan(source->axis + 1)));
  const std::int64_t to_inner = in_whole(node, product(to.subspan(axis + 1)));
  const bool keeps_outer = in_whole(node, product(from.first(source->axis))) == in_whole(node, product(to.first(axis)));
  if (!keeps_outer || from_inner == 0 || to_inner == 0) refuse(node, "mixes it with other axes");
  return {0, source->axis, 0, axis, regrouping_link(from_inner, to_inner)};
}

// A Resize to another tensor's size has a whole factor at some sizes only, so it is asked at the whole's. The check
// of its result's size shows that a tile has the same factor.
std::optional<Mapping> TiledAxis::mapping_of(Op& op) {
  if (!op.node.is("Resize")) return find_reading(op);
  Knowledge& knowledge = inference_.knowledge();
  const auto as_numbers = [&](Tensor tensor, Dims& numbers) {
    for (const Dim dim : tensor.shape) numbers.push_back(in_whole(op.node, dim));
    tensor.shape = numbers;
    return tensor;
  };
  Dims from;
  Dims to;
  Op sized = op;
  sized.set_input(0, as_numbers(op.input(0), from));
  const ValueId result = op.node.output(0);
  const Tensor symbolic = knowledge.exchange(result, as_numbers(knowledge.current(result), to));
  auto mapping = find_mapping(sized);
  knowledge.exchange(result, symbolic);
  return mapping;
}

// A Pad to another tensor's size is taken with the whole's amounts, which a tile must then have too.
void TiledAxis::fix_amounts(Op& op, Dims& numbers) {
  Tensor amounts = op.input(1);
  if (!amounts.has_integers()) refuse(op.node, "pads by unknown amounts");
  const auto is_own = [&](const std::string& name) { return contains(names_, name); };
  for (const Dim amount : amounts.values) {
    if (varies(amount) && !std::ranges::all_of(symbol_names(amount), is_own))
      refuse(op.node, "pads by an amount that depends on several axes");
    numbers.push_back(in_whole(op.node, amount));
    expectations_.push_back({&op.node, amount});
  }
  amounts.values = numbers;
  op.set_input(1, amounts);
}

std::vector<AxisLink> TiledAxis::links_of(const Node& node) {
  if (has_trait(node, kKeepsOrder)) return {link_of_view(node)};
  Op op = inference_.view(node, *model_.main);
  Dims amounts;
  if (node.is("Pad") && sized_.contains(node.input(1))) fix_amounts(op, amounts);
  const auto mapping = mapping_of(op);
  if (!mapping) refuse(node, "may read the whole axis");
  if (node.is("Resize") && track(node.input(0)) != nullptr &&
      mapping->outputs[0][track(node.input(0))->axis].label == kNoLabel)
    refuse(node, "does not enlarge it by a whole factor that treats every part alike");
  return axis_links(op, *mapping);
}

// Along the axis, an operand that lacks it must broadcast or be joined on. Across it, nothing may depend on its size.
void TiledAxis::check_partner(const Node& node, const AxisLink& link) {
  const Track* result = track(node.outputs[link.output]);
  const Track* own = track(node.inputs[link.input]);
  if (own != nullptr && own->axis == link.from_axis) return;
  if (result == nullptr || result->axis != link.to_axis) {
    if (varies(link.link.low) || varies(link.link.high)) refuse(node, "places another axis by this one's size");
    return;
  }
  const ValueId id = node.inputs[link.input];
  if (node.is("Concat") || (link.broadcasts && shape_of(id)[link.from_axis] == 1)) return;
  refuse(node, text("reads {}, which differs from place to place", quote(model_[id].name)));
}

void TiledAxis::follow(const Node& node, const AxisLink& link) {
  const Track from = tracks_.at(node.inputs[link.input]);
  const ValueId id = node.outputs[link.output];
  if (node.is("Concat") && tracks_.contains(id) && varies(link.link.low)) refuse(node, "joins two lengths of it");
  const auto scale = from.scale.times(link.link.divisor, link.link.stride);
  if (!scale) refuse(node, "does not step along it forwards and evenly");
  alignment_ = std::lcm(alignment_, scale->down);
  if (alignment_ > kMaxSize) refuse(node, "has a stride that no tile can hold");
  const std::int64_t size = in_whole(node, shape_of(id)[link.to_axis]);
  if (link.broadcasts && size != from.size) refuse(node, "broadcasts it");

  // The first index that reads nothing of the margin before, and the last that reads nothing of the one after.
  const Dim divisor = link.link.divisor;
  const Dim first = ceil_div(from.before * divisor - in_whole(node, link.link.low), link.link.stride);
  const Dim last = floor_div((from.size - from.after) * divisor - 1 - in_whole(node, link.link.high), link.link.stride);
  Track& to = tracks_.try_emplace(id, Track{link.to_axis, *scale, size}).first->second;
  if (to.axis != link.to_axis || to.scale != *scale) refuse(node, "combines different places of it");
  to.before = std::max(to.before, in_whole(node, first));
  to.after = std::max(to.after, size - 1 - in_whole(node, last));

  for (const Dim offset : {link.link.low, link.link.high}) {
    if (!offset.is_constant()) expectations_.push_back({&node, offset});
  }
  if (link.head == 0) return;
  // What is mirrored at a true end must lie outside the margin of the other.
  const std::int64_t least = std::max(in_whole(node, link.head) + from.after, in_whole(node, link.tail) + from.before);
  expectations_.push_back({&node, shape_of(node.inputs[link.input])[from.axis], from.scale, least});
}

// Each axis is followed with the others whole. That holds for a tile too if no size depends on two of them.
void TiledAxis::check_result(const Node& node, ValueId id) {
  const Track* own = track(id);
  if (own == nullptr) refuse(node, "may read the whole axis");
  const Shape shape = shape_of(id);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis != own->axis && varies(shape[axis])) refuse(node, "mixes it with other axes");
  }
  expectations_.push_back({&node, shape[own->axis], own->scale, 1});
}

}  // namespace slicewise
