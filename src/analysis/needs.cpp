#include "analysis/needs.h"

#include <numeric>

#include "analysis/axis_links.h"
#include "ops/families/slicing.h"
#include "ops/operators.h"

namespace slicewise {
namespace {

// A longer bound would cost more to compute and to prove things of than it is likely to save.
constexpr std::uint32_t kLongestBound = 60;

Dim end_of(const Window& window) { return window.start + window.count; }
Window between(Dim start, Dim end) { return {start, 1, end - start}; }
Window united(const Window& a, const Window& b) {
  return a == b ? a : between(min(a.start, b.start), max(end_of(a), end_of(b)));
}

bool is_all(const TensorPart& box, Shape shape) {
  return std::ranges::equal(box, shape, [](const Window& window, Dim size) { return window == Window{0, 1, size}; });
}

bool picks(const Node& node) { return node.is("Slice") || node.is("Split") || node.is("Gather"); }
bool joins(const Node& node) { return node.op_type.ends_with("Concat"); }

// A node that runs on a part gets new bounds and sizes.
void leave_bounds_unread(const Node& node, NodePart& part) {
  const bool has_only_bounds = has_trait(node, kKeepsOrder) || node.is("Slice") || node.is("Split");
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if ((has_only_bounds && i > 0) || (part.mapping && part.mapping->size_operand == i)) part.unread.push_back(i);
  }
}

}  // namespace

std::optional<Dim> single_index(Op& op) {
  if (!op.node.is("Gather") || !op.input(1).has_integers() || !op.shape(1).empty()) return std::nullopt;
  const Dim index = op.input(1).values[0];
  if (index.is_unknown() || traits_of(index).unbacked) return std::nullopt;
  return wrap_index(index, op.shape(0)[op.axis(op.integer("axis", 0), op.shape(0).size())]);
}

Window bounding(const Window& window) {
  if (window.step == 1) return window;
  const Condition forwards = greater(window.step, 0);
  const Dim span = max((window.count - 1) * select(forwards, window.step, -window.step) + 1, 0);
  return {select(forwards, window.start, window.start + 1 - span), 1, span};
}

const TensorPart* Needs::part_of(ValueId id) const {
  const auto found = needs_.find(id);
  return found != needs_.end() && found->second.box ? &*found->second.box : nullptr;
}

const NodePart* Needs::part_of(const Node& node) const {
  const auto found = parts_.find(&node);
  return found != parts_.end() ? &found->second : nullptr;
}

const Node* Needs::widened_by(ValueId id, std::size_t axis) const {
  const auto found = needs_.find(id);
  return found != needs_.end() && axis < found->second.widened_by.size() ? found->second.widened_by[axis] : nullptr;
}

// In its shortest form, or else the whole axis.
Window Needs::settle(Window window, Dim size) const {
  const Window whole{0, 1, size};
  if (window == whole) return whole;
  if (purpose_ == Purpose::Running && !proves(at_least(window.count, min(size, 1)))) {
    const Dim start = max(min(window.start, size - 1), 0);
    window = {start, 1, max(window.count, min(size, 1))};
  }
  window = {shorten(window.start), 1, shorten(window.count)};
  const auto is_fit = [&](Dim bound) {
    return !bound.is_unknown() && traits_of(bound).size <= kLongestBound && is_usable(bound);
  };
  return is_fit(window.start) && is_fit(window.count) && !is_whole(window, size) ? window : whole;
}

void Needs::require_whole(ValueId id) {
  if (id != kAbsent) needs_[id].box.reset();
}

void Needs::require(ValueId id, TensorPart box) {
  const Shape shape = shape_of(id);
  const auto [entry, is_new] = needs_.try_emplace(id);
  if (!is_new && !entry->second.box) return;
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    box[axis] = settle(box[axis], shape[axis]);
    if (!is_new) box[axis] = settle(united(box[axis], (*entry->second.box)[axis]), shape[axis]);
  }
  if (is_all(box, shape)) return require_whole(id);
  entry->second.box = std::move(box);
}

void Needs::propagate() {
  for (const Node* node : std::views::reverse(inference_.result().model.main->nodes)) {
    if (std::ranges::any_of(node->outputs, [&](ValueId id) { return is_needed(id); })) visit(*node);
  }
}

void Needs::visit(const Node& node) {
  if ((node.is("Shape") || node.is("Size")) && has_known_sizes(node.input(0))) return;
  if (require_rows_of_product(node)) return;
  auto part = find_part(node);
  if (part && purpose_ == Purpose::Running) leave_bounds_unread(node, *part);
  if (!part) for_each_use(node, [&](ValueId id) { require_whole(id); });
  for (std::size_t i = 0; part && i < node.inputs.size(); ++i) {
    if (contains(part->unread, i)) continue;
    if (part->reads[i]) {
      require(node.inputs[i], *part->reads[i]);
    } else {
      require_whole(node.inputs[i]);
    }
  }
  if (purpose_ == Purpose::Dependence) blame(node, part ? &*part : nullptr);
  if (part) parts_.emplace(&node, std::move(*part));
}

// Exporters write a product of [batch, length, k] as Reshape, Gemm and Reshape. A part of the length is no box of the
// Gemm's rows, so the three are taken as one.
bool Needs::require_rows_of_product(const Node& node) {
  const TensorPart* wanted = purpose_ == Purpose::Running && node.is("Reshape") ? part_of(node.output(0)) : nullptr;
  const Model& model = inference_.result().model;
  const Node* gemm = wanted != nullptr && wanted->size() > 2 ? model[node.input(0)].producer : nullptr;
  const Node* flatten = gemm != nullptr && gemm->is("Gemm") ? model[gemm->input(0)].producer : nullptr;
  if (flatten == nullptr || !has_trait(*flatten, kKeepsOrder)) return false;
  if (!may_change(node) || !may_change(*gemm) || !may_change(*flatten)) return false;
  const Op op = inference_.view(*gemm, *model.main);
  const bool rows_stand_alone = !op.has(2) || (op.input(2).ranked && op.input(2).shape.size() < 2);
  if (op.flag("transA") || !rows_stand_alone) return false;
  const Shape from = shape_of(flatten->input(0));
  const Shape to = shape_of(node.output(0));
  const Shape matrix = shape_of(gemm->input(0));
  const Shape result = shape_of(gemm->output(0));
  if (from.size() < to.size() || matrix.size() != 2 || result.size() != 2) return false;
  if (!std::ranges::all_of(from, is_usable) || !std::ranges::all_of(to, is_usable)) return false;
  const std::size_t last = to.size() - 1;
  if (!std::ranges::equal(from.first(last), to.first(last), proves_equal) ||
      !proves_equal(product(from.subspan(last)), matrix[1]) || !proves_equal(to[last], result[1]))
    return false;
  // A part of the first axis is a box of rows.
  if (is_all(TensorPart(wanted->begin() + 1, wanted->end() - 1), to.subspan(1, last - 1))) return false;
  NodePart part{.reads = {rules::whole_windows(from)}, .gives = {*wanted}, .flat_product = gemm};
  std::copy_n(wanted->begin(), last, part.reads[0]->begin());
  part.gives[0].back() = {0, 1, to[last]};
  require(flatten->input(0), *part.reads[0]);
  for (const ValueId id : gemm->inputs.subspan(1)) require_whole(id);
  parts_.emplace(&node, std::move(part));
  return true;
}

// An axis that runs with one of the result's inherits its reason. Any other is whole because of this node.
void Needs::blame(const Node& node, const NodePart* part) {
  const auto result = std::ranges::find_if(node.outputs, [&](ValueId id) { return is_needed(id); });
  const auto k = static_cast<std::size_t>(result - node.outputs.begin());
  Op op = inference_.view(node, *inference_.result().model.main);
  const auto mapping = part != nullptr ? part->mapping : find_reading(op);
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const ValueId id = node.inputs[i];
    if (!is_needed(id)) continue;
    const Shape shape = shape_of(id);
    SmallVector<const Node*, 4> reasons(shape.size(), &node);
    for (std::size_t axis = 0; mapping && !mapping->inputs[i].axes.empty() && axis < shape.size(); ++axis) {
      const AxisUses& uses = mapping->inputs[i].axes;
      const Label label = uses[uses.size() - shape.size() + axis].label;
      if (const auto own = label != kNoLabel ? find_label(mapping->outputs[k], label) : std::nullopt)
        reasons[axis] = widened_by(*result, *own);
    }
    for (const AxisGroup& group :
         has_trait(node, kKeepsOrder) && i == 0 ? axis_groups(shape, shape_of(*result)) : SmallVector<AxisGroup>()) {
      const bool is_single = group.from_end == group.from_begin + 1 && group.to_end == group.to_begin + 1;
      const Node* inherited = widened_by(*result, group.to_begin);
      for (std::size_t axis = group.from_begin; axis < group.from_end; ++axis) {
        if (is_single || inherited != nullptr || part_of(*result) == nullptr) reasons[axis] = inherited;
      }
    }
    auto& known = needs_.at(id).widened_by;
    known.resize(shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      known[axis] = known[axis] != nullptr ? known[axis] : reasons[axis];
  }
  if (node.has_subgraphs)
    for_each_use(node, [&](ValueId id) { needs_[id].widened_by.assign(shape_of(id).size(), &node); });
}

std::optional<NodePart> Needs::find_part(const Node& node) {
  const bool is_partial = std::ranges::any_of(node.outputs, [&](ValueId id) { return part_of(id) != nullptr; });
  if ((!is_partial && !(picks(node) && narrows(node))) || !may_change(node)) return std::nullopt;
  const auto is_plain = [&](ValueId id) {
    const Tensor tensor = inference_.knowledge().current(id);
    return id == kAbsent ||
           (tensor.ranked && tensor.container == Container::Tensor && std::ranges::all_of(tensor.shape, is_usable));
  };
  if (!std::ranges::all_of(node.inputs, is_plain) || !std::ranges::all_of(node.outputs, is_plain)) return std::nullopt;
  // Arithmetic on sizes costs nothing, and neither does an empty result.
  if (purpose_ == Purpose::Running && contains(shape_of(node.output(0)), Dim(0))) return std::nullopt;
  if (purpose_ == Purpose::Running && inference_.result()[node.output(0)].has_values) return std::nullopt;
  if (has_trait(node, kKeepsOrder)) return part_of_view(node);
  Op op = inference_.view(node, *inference_.result().model.main);
  auto mapping = purpose_ == Purpose::Dependence ? find_reading(op) : find_mapping(op);
  if (!mapping) return std::nullopt;
  const auto is_known = [&](const AxisUse& use) {
    const bool steps_forwards = !use.link || use.link->stride.constant() > 0 || purpose_ == Purpose::Dependence;
    return steps_forwards &&
           (!use.link || (is_usable(use.link->low) && is_usable(use.link->high) && use.link->stride.is_constant()));
  };
  for (const OperandUse& input : mapping->inputs) {
    if (!std::ranges::all_of(input.axes, is_known)) return std::nullopt;
  }
  return part_by_mapping(node, op, std::move(*mapping));
}

// Within a group of axes, only a part of the outermost is a box on both sides.
NodePart Needs::part_of_view(const Node& node) {
  const Shape from = shape_of(node.input(0));
  const Shape to = shape_of(node.output(0));
  NodePart part{.reads = {node.inputs.size(), std::nullopt}, .gives = {rules::whole_windows(to)}};
  TensorPart& reads = part.reads[0].emplace(rules::whole_windows(from));
  for (const auto& [from_begin, from_end, to_begin, to_end] : axis_groups(from, to)) {
    const Window wanted = (*part_of(node.output(0)))[to_begin];
    if (wanted == Window{0, 1, to[to_begin]}) continue;
    const Dim from_inner = product(from.subspan(from_begin + 1, from_end - from_begin - 1));
    const Dim to_inner = product(to.subspan(to_begin + 1, to_end - to_begin - 1));
    if (from_inner == 0 || to_inner == 0) continue;
    if (const auto each = divide_exactly(to_inner, from_inner)) {
      reads[from_begin] = {wanted.start * *each, 1, wanted.count * *each};
      part.gives[0][to_begin] = wanted;
    } else if (const auto run = divide_exactly(from_inner, to_inner)) {
      const Dim first = divide_exactly(wanted.start, *run).value_or(floor_div(wanted.start, *run));
      reads[from_begin] = between(first, divide_exactly(end_of(wanted), *run).value_or(ceil_div(end_of(wanted), *run)));
      part.gives[0][to_begin] = {first * *run, 1, reads[from_begin].count * *run};
    }
  }
  return part;
}

Window Needs::follow_link(const Node& node, const Link& link, Window wanted, Dim size) const {
  const auto clamp = [&](Dim index) { return max(min(index, size), 0); };
  if (picks(node)) return bounding({link.first(wanted.start), link.stride, wanted.count});
  const Dim first = link.first(wanted.start);
  const Dim end = clamp(link.last(end_of(wanted) - 1) + 1);
  if (joins(node)) return between(clamp(first), end);
  if (purpose_ == Purpose::Dependence) return between(clamp(first), max(end, clamp(first)));
  // The node's first result must be one of the whole's, and no later than the first that is wanted.
  const Dim earliest = floor_div(wanted.start * link.stride + min(link.low, 0), link.divisor);
  const std::int64_t period = link.stride.offset() / std::gcd(link.stride.offset(), link.divisor.offset());
  const Dim start = floor_div(max(min(earliest, size - 1), 0), period) * period;
  return between(start, max(end, min(start + 1, size)));
}

NodePart Needs::part_by_mapping(const Node& node, Op& op, Mapping mapping) {
  // For each label, what the outputs want of it. One that some output wants whole is left out.
  HashMap<Label, Window> wanted;
  HashSet<Label> whole;
  NodePart part{.reads = {node.inputs.size(), std::nullopt}};
  for (std::size_t k = 0; k < node.outputs.size(); ++k) {
    const TensorPart all = rules::whole_windows(shape_of(node.outputs[k]));
    part.gives.push_back(all);
    const TensorPart& box = part_of(node.outputs[k]) != nullptr ? *part_of(node.outputs[k]) : all;
    for (std::size_t axis = 0; is_needed(node.outputs[k]) && axis < box.size(); ++axis) {
      const AxisUse& use = mapping.outputs[k][axis];
      const Window own{use.link ? use.link->first(box[axis].start) : box[axis].start, 1, box[axis].count};
      if (box[axis] == all[axis] && !picks(node)) whole.insert(use.label);
      Window& known = wanted.try_emplace(use.label, own).first->second;
      known = united(known, own);
    }
  }
  wanted.erase(kNoLabel);
  for (const Label label : whole) wanted.erase(label);
  HashMap<Label, Window> given = wanted;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const AxisUses& uses = mapping.inputs[i].axes;
    if (uses.empty() || mapping.size_operand == i) continue;
    const Shape shape = op.shape(i);
    TensorPart& box = part.reads[i].emplace(rules::whole_windows(shape));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const AxisUse& use = uses[uses.size() - shape.size() + axis];
      const auto found = wanted.find(use.label);
      if (found == wanted.end()) continue;
      box[axis] = use.link ? follow_link(node, *use.link, found->second, shape[axis]) : found->second;
      if (use.link && !picks(node) && !joins(node))
        given[use.label] = {floor_div(box[axis].start * use.link->divisor, use.link->stride), 1, Dim::unknown()};
      if (node.is("Concat") && use.link && proves_equal(box[axis].count, 0) && !proves_equal(found->second.count, 0))
        part.unread.push_back(i);
      const bool may_be_one =
          use.broadcasts &&
          !proves_equal(shape[axis], shape_of(node.output(0))[find_label(mapping.outputs[0], use.label).value_or(0)]);
      const Condition is_one = may_be_one ? equal(shape[axis], 1) : Condition::of(false);
      box[axis] = {select(is_one, 0, box[axis].start), 1, select(is_one, 1, box[axis].count)};
    }
  }
  if (const auto index = single_index(op); index && is_usable(*index)) (*part.reads[0])[*mapping.axis] = {*index, 1, 1};
  for (std::size_t k = 0; k < node.outputs.size(); ++k) {
    for (std::size_t axis = 0; axis < part.gives[k].size(); ++axis) {
      if (const auto found = given.find(mapping.outputs[k][axis].label); found != given.end())
        part.gives[k][axis] = found->second;
    }
  }
  part.mapping = std::move(mapping);
  return part;
}

}  // namespace slicewise
