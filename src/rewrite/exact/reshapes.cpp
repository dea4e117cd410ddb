// Reshapes and their kin, Transpose and Expand.
#include "rewrite/engine/pattern.h"
#include "rewrite/exact/plain_forms.h"
#include "targets/onnxruntime/reshape_fusion.h"

namespace slicewise::rewrite {
namespace {

constexpr std::size_t kLongestChain = 16;

Dims without_ones(Shape shape) {
  Dims dims;
  std::ranges::remove_copy(shape, std::back_inserter(dims), Dim(1));
  return dims;
}

// Targets for a Reshape without allowzero, those with the fewest computed entries first.
std::vector<Dims> targets_for(Shape from, Shape to) {
  const auto is_copied = [&](std::size_t i) { return i < from.size() && proves_equal(from[i], to[i]); };
  Dims copying(to);
  SmallVector<std::size_t> may_be_zero;
  for (std::size_t i = 0; i < to.size(); ++i) {
    if (!to[i].is_constant() && is_copied(i)) copying[i] = 0;
    if (!proves(at_least(to[i], 1))) may_be_zero.push_back(i);
  }
  std::vector<Dims> targets;
  // -1 is exact only beside dims that are never 0.
  for (std::size_t i = 0; i < to.size(); ++i) {
    const bool is_free = !copying[i].is_constant() || (to[i] == 0 && !is_copied(i));
    if (is_free && (may_be_zero.empty() || (may_be_zero.size() == 1 && may_be_zero[0] == i))) {
      targets.push_back(copying);
      targets.back()[i] = -1;
    }
  }
  // A computed 0 would copy the input's dim.
  const auto is_safe = [&](std::size_t i) {
    return i < from.size() && proves_any({at_least(to[i], 1), equal(from[i], 0)});
  };
  if (std::ranges::all_of(may_be_zero, is_safe)) {
    targets.push_back(copying);
    push_unique(targets, Dims(to));
  }
  return targets;
}

// The axes of `longer` to drop to leave `shorter`, if all of them are 1.
std::optional<Integers> unit_axes(Shape longer, Shape shorter) {
  Integers axes;
  for (std::size_t i = 0; i < longer.size(); ++i) {
    const std::size_t next = i - axes.size();
    if (next < shorter.size() && proves_equal(longer[i], shorter[next])) continue;
    if (longer[i] != 1) return std::nullopt;
    axes.push_back(static_cast<std::int64_t>(i));
  }
  return longer.size() - axes.size() == shorter.size() ? std::optional(axes) : std::nullopt;
}

// If each joined dim is the product of a run of the parts, where each run ends.
std::optional<SmallVector<std::size_t>> ends_of_groups(Shape parts, Shape joined) {
  SmallVector<std::size_t> ends;
  std::size_t end = 0;
  for (const Dim dim : joined) {
    const std::size_t start = end;
    while (!proves_equal(product(parts.subspan(start, end - start)), dim)) {
      if (end == parts.size()) return std::nullopt;
      ++end;
    }
    ends.push_back(end);
  }
  return end == parts.size() ? std::optional(ends) : std::nullopt;
}

std::optional<ValueId> emit_view_from(Rewriter& rw, ValueId source, Shape from, Shape to) {
  if (same_shape(from, to)) return source;
  for (const Dims& target : targets_for(from, to)) {
    if (as_constants(target)) return rw.emit("Reshape", {source, rw.constant(target)});
  }
  if (as_constants(to) && rw.opset() >= 14)
    return rw.emit("Reshape", {source, rw.constant(to)}, {int_attribute("allowzero", 1)});
  if (const auto axes = unit_axes(to, from)) return rw.emit_with_list("Unsqueeze", source, "axes", *axes, 13);
  if (const auto axes = unit_axes(from, to)) return rw.emit_with_list("Squeeze", source, "axes", *axes, 13);
  // Flatten takes every element type from opset 9.
  for (std::size_t axis = 0; to.size() == 2 && rw.opset() >= 9 && axis <= from.size() && !from.empty(); ++axis) {
    const Dims flat{product(from.first(axis)), product(from.subspan(axis))};
    if (same_shape(flat, to))
      return rw.emit("Flatten", {source}, {int_attribute("axis", static_cast<std::int64_t>(axis))});
  }
  return std::nullopt;
}

// Only a Where keeps an optimiser from misreading some targets.
std::optional<ValueId> build_target(Rewriter& rw, Shape from, const Dims& entries) {
  if (!rw.has_operator("Where") && target::entry_guessed_wrongly(from, entries)) return std::nullopt;
  return build_sizes(rw, entries);
}

bool replace_by_computed_view(Rewriter& rw, const Node& node, ValueId source, Shape to) {
  const Shape from = shape_of(rw, source);
  for (const Dims& target : targets_for(from, to)) {
    const auto built = build_target(rw, from, target);
    if (built && rw.replace(node, rw.emit("Reshape", {source, *built}), Gain::Some)) return true;
  }
  const auto built = rw.opset() >= 14 ? build_sizes(rw, to) : std::nullopt;
  if (!built) return rw.decline("no cheaper target gives its shape at every size, 0 included");
  return rw.replace(node, rw.emit("Reshape", {source, *built}, {int_attribute("allowzero", 1)}), Gain::Some);
}

}  // namespace

Integers permutation_of(Rewriter& rw, const Node& transpose) {
  Integers order(rw.op(transpose).integers("perm"));
  const auto rank =
      static_cast<std::int64_t>(order.empty() ? shape_of(rw, rw.input(transpose, 0)).size() : order.size());
  while (std::ssize(order) < rank) order.push_back(rank - 1 - std::ssize(order));
  for (std::int64_t& axis : order) axis = wrap_index(axis, rank).offset();
  return order;
}

bool keeps_order(Rewriter& rw, const Node& node) {
  if (node.is("Reshape")) return true;
  // Without a rank, no fact records that an axis may be out of range, so the node must stay to fail.
  if (has_trait(node, kKeepsOrder)) return rw.knowledge[rw.input(node, 0)].ranked;
  if (!node.is("Transpose") && !node.is("Expand") && !node.is("Gather")) return false;
  const Tensor from = rw.tensor(rw.input(node, 0));
  const Tensor to = rw.tensor(node.output(0));
  if (!from.ranked || !to.ranked) return false;
  if (node.is("Transpose")) {
    Integers moved;
    std::ranges::copy_if(permutation_of(rw, node), std::back_inserter(moved),
                         [&](std::int64_t axis) { return from.shape[static_cast<std::size_t>(axis)] != 1; });
    return std::ranges::is_sorted(moved);
  }
  const Tensor second = rw.tensor(rw.input(node, 1));
  const bool picks_all =
      node.is("Expand") || (second.has_integers() && second.values.size() == 1 && second.values[0].is_constant());
  return picks_all && same_shape(without_ones(from.shape), without_ones(to.shape));
}

std::optional<ValueId> emit_constant_view(Rewriter& rw, ValueId source, Shape to) {
  return emit_view_from(rw, source, shape_of(rw, source), to);
}

std::optional<ValueId> emit_reshaped(Rewriter& rw, ValueId source, Shape from, Shape to) {
  if (const auto view = emit_view_from(rw, source, from, to)) return view;
  for (const Dims& target : targets_for(from, to)) {
    if (const auto built = build_target(rw, from, target)) return rw.emit("Reshape", {source, *built});
  }
  const auto built = rw.opset() >= 14 ? build_sizes(rw, to) : std::nullopt;
  if (!built) return std::nullopt;
  return rw.emit("Reshape", {source, *built}, {int_attribute("allowzero", 1)});
}

// An entry that is the input's own dim becomes 0, which means the same whether or not the Reshape succeeds.
bool copy_dims_in_target(Rewriter& rw, const Node& node) {
  const Tensor data = rw.tensor(node.input(0));
  const Tensor stated = rw.tensor(node.input(1));
  if (!stated.has_integers() || as_constants(stated.values) || rw.op(node).flag("allowzero"))
    return rw.decline("its target is constant or unknown, or it has allowzero");
  Dims target(stated.values);
  for (std::size_t i = 0; i < target.size(); ++i) {
    if (!target[i].is_constant() && (i >= data.shape.size() || !proves_equal(target[i], data.shape[i])))
      return rw.decline("a computed entry of its target is not the input's dim at that place");
    if (!target[i].is_constant()) target[i] = 0;
  }
  return rw.replace(node, rw.emit("Reshape", {node.input(0), rw.constant(target)}), Gain::NoLoss);
}

bool simplify_reshape_target(Rewriter& rw, const Node& node) {
  if (rw.literal(node.input(1)) != nullptr || rw.producer(node.input(1), "Constant") != nullptr)
    return rw.decline("its target is constant");
  const Shape to = shape_of(rw, node.output(0));
  const auto view = emit_constant_view(rw, node.input(0), to);
  return view ? rw.replace(node, *view, Gain::NoLoss) : replace_by_computed_view(rw, node, node.input(0), to);
}

// However many nodes keep the order of the elements, only the last shape matters.
bool merge_reshapes(Rewriter& rw, const Node& node) {
  SmallVector<ValueId> sources;
  for (const Node* link = &node; link != nullptr && sources.size() < kLongestChain;
       link = rw.producer(sources.back())) {
    if (!keeps_order(rw, *link)) break;
    sources.push_back(rw.input(*link, 0));
  }
  if (sources.empty() || !rw.knowledge[node.output(0)].ranked)
    return rw.decline("it reorders elements, or its result's rank is not known");
  const Shape to = shape_of(rw, node.output(0));
  for (const ValueId source : std::views::reverse(sources)) {
    if (!rw.knowledge[source].ranked || (source == sources[0] && !same_shape(shape_of(rw, source), to))) continue;
    const auto view = emit_constant_view(rw, source, to);
    if (view ? rw.replace(node, *view, Gain::Some) : replace_by_computed_view(rw, node, source, to)) return true;
  }
  // A target without zeros does not depend on the input's shape.
  const Tensor target = rw.tensor(node.input(1));
  if (sources.size() < 2 || !node.is("Reshape") || !target.has_integers())
    return rw.decline("no chain of reshapes ends here that fewer nodes could replace");
  const bool copies_nothing = rw.op(node).flag("allowzero") ||
                              std::ranges::all_of(target.values, [](Dim entry) { return proves(not_equal(entry, 0)); });
  const bool divides_plainly = !rw.op(node).flag("allowzero") ||
                               std::ranges::all_of(target.values, [](Dim entry) { return proves(at_least(entry, 0)); });
  if (!copies_nothing || !divides_plainly) return rw.decline("its target may depend on the shape of its input");
  return rw.replace(node, rw.emit("Reshape", std::array{sources[1], node.input(1)}, node.attributes), Gain::Some);
}

ValueId emit_transpose(Rewriter& rw, ValueId source, Integers order) {
  const Node* inner = rw.producer(source, "Transpose");
  if (const Integers first = inner != nullptr ? permutation_of(rw, *inner) : Integers();
      inner != nullptr && first.size() == order.size()) {
    for (std::int64_t& axis : order) axis = first[static_cast<std::size_t>(axis)];
    source = rw.input(*inner, 0);
  }
  return std::ranges::is_sorted(order)
             ? source
             : rw.emit("Transpose", {source}, {ints_attribute(rw.model.arena, "perm", order)});
}

bool merge_transposes(Rewriter& rw, const Node& node) {
  if (rw.producer(node.input(0), "Transpose") == nullptr || !rw.knowledge[node.output(0)].ranked)
    return rw.decline("it reads no Transpose of known rank");
  return rw.replace(node, emit_transpose(rw, node.input(0), permutation_of(rw, node)), Gain::NoLoss);
}

// Axes that are joined, moved as one and parted again only move.
bool transpose_without_reshapes(Rewriter& rw, const Node& node) {
  Capture source;
  Capture joined;
  const Node* transpose = nullptr;
  if (!match(rw, node.input(0), op("Transpose", op("Reshape", source).as(joined)).as(transpose).shared()))
    return rw.decline("it reads no Transpose of a Reshape");
  const Shape from = shape_of(rw, source);
  const auto ends = ends_of_groups(from, shape_of(rw, joined));
  if (!ends) return rw.decline("the first Reshape does more than join axes");
  Integers order;
  Dims moved;
  for (const std::int64_t group : permutation_of(rw, *transpose)) {
    const auto index = static_cast<std::size_t>(group);
    for (std::size_t axis = index == 0 ? 0 : (*ends)[index - 1]; axis < (*ends)[index]; ++axis) {
      order.push_back(static_cast<std::int64_t>(axis));
      moved.push_back(from[axis]);
    }
  }
  if (order.empty() || !same_shape(moved, shape_of(rw, node.output(0))))
    return rw.decline("it does not part the axes as they were joined");
  return rw.replace(node, rw.emit("Transpose", {source}, {ints_attribute(rw.model.arena, "perm", order)}), Gain::Some);
}

// A dim that the source has already needs only a 1.
std::optional<ValueId> emit_expand(Rewriter& rw, ValueId source, Shape shape) {
  const Shape from = shape_of(rw, source);
  Dims target(shape);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    if (proves_equal(from.last(i)[0], shape.last(i)[0])) target[shape.size() - i] = 1;
  }
  // A runtime's optimiser may drop an Expand to a constant 0.
  const auto built = contains(target, Dim(0)) ? std::nullopt : build_sizes(rw, target);
  return built ? std::optional(rw.emit("Expand", {source, *built})) : std::nullopt;
}

bool simplify_expand_target(Rewriter& rw, const Node& node) {
  const Shape shape = shape_of(rw, node.output(0));
  if (const Node* inner = rw.producer(node.input(0), "Expand")) {
    const auto merged = emit_expand(rw, rw.input(*inner, 0), shape);
    if (merged && rw.replace(node, *merged, Gain::Some)) return true;
  }
  const Tensor stated = rw.tensor(node.input(1));
  if (stated.has_integers() && as_constants(stated.values))
    return rw.decline("its target is constant, and it reads no Expand that could go");
  const Shape from = shape_of(rw, node.input(0));
  bool is_constant = true;
  for (std::size_t i = 1; i <= shape.size(); ++i)
    is_constant &=
        shape.last(i)[0].is_constant() || (i <= from.size() && proves_equal(from.last(i)[0], shape.last(i)[0]));
  const auto expanded = emit_expand(rw, node.input(0), shape);
  if (!expanded) return rw.decline("its target cannot be computed from sizes");
  return rw.replace(node, *expanded, is_constant ? Gain::NoLoss : Gain::Some);
}

}  // namespace slicewise::rewrite
