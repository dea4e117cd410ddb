// Slices in the few forms that strict converters accept. These may add nodes.
#include "ops/families/slicing.h"
#include "rewrite/lower/lower.h"
#include "slice/bounds.h"

namespace slicewise::rewrite {
namespace {

using AllBounds = SmallVector<rules::AxisBounds, 4>;

AllBounds bounds_of(Rewriter& rw, const Node& node) {
  Op op = rw.op(node);
  return rules::slice_bounds(op);
}

// The Slice's own operands, for some of its axes. It works whatever they are computed from.
ValueId emit_some_axes(Rewriter& rw, const Node& node, ValueId source, const AllBounds& bounds,
                       std::span<const Dim> picked) {
  SmallVector<ValueId> operands;
  for (std::size_t operand = 0; operand < 4; ++operand) {
    Dims values;
    for (const Dim index : picked) {
      const auto [axis, start, end, step] = bounds[static_cast<std::size_t>(index.offset())];
      values.push_back(std::array<Dim, 4>{start, end, axis, step}[operand]);
    }
    if (as_constants(values)) {
      operands.push_back(rw.constant(values));
      continue;
    }
    const ValueId some = rw.emit("Gather", {node.input(operand + 1), rw.constant(picked)});
    const bool is_wide = rw.knowledge[node.input(operand + 1)].dtype == DType::Int64;
    operands.push_back(
        is_wide ? some : rw.emit("Cast", {some}, {int_attribute("to", static_cast<std::int64_t>(DType::Int64))}));
  }
  return emit_slice(rw, source, operands);
}

// A backward slice through index 0 has no end in range; -size - 1 is the nearest.
std::optional<Bounds> bounds_in_range(Shape shape, const rules::AxisBounds& given) {
  const Dim size = shape[given.axis];
  if (!as_constants(Dims{size, given.start, given.end, given.step})) return std::nullopt;
  Bounds inside = inside_bounds({given.axis, size, make_window(size, given.start, given.end, given.step, Clamp::Onnx)});
  inside.stop = inside.stop.value_or(-size - 1);
  const auto is_inside = [&](Dim bound) {
    return bound.offset() >= 0 && bound.offset() <= size.offset() - std::int64_t{given.step.offset() < 0};
  };
  return is_inside(given.start) && (is_inside(given.end) || given.end == inside.stop) ? std::nullopt
                                                                                      : std::optional(inside);
}

std::optional<ValueId> emit_indices(Rewriter& rw, const Window& window) {
  if (window.last().is_constant() && small_volume({&window.count, 1}, kMaxValues)) {
    Dims indices;
    while (window.count != indices.size()) indices.push_back(window.at(indices.size()));
    return rw.constant(indices);
  }
  SmallVector<ValueId> operands;
  for (const Dim value : {Dim(0), window.count, window.start, window.step}) {
    const auto built = rw.opset() >= 11 ? build_sizes(rw, Dims{shorten(value)}, true) : std::nullopt;
    if (!built) return std::nullopt;
    operands.push_back(*built);
  }
  // onnxruntime turns a Gather of a bare Range into a Slice, in which a negative limit counts from the end.
  const ValueId counter = rw.emit("Range", {operands[0], operands[1], rw.constant(Dims{1}, true)});
  if (window.step == -1) return rw.emit("Sub", {operands[2], counter});
  return rw.emit("Add", {rw.emit("Mul", {counter, operands[3]}), operands[2]});
}

}  // namespace

bool allows_step(const Lowering& lowering, Dim step) {
  return lowering.unit_steps ? step == 1 : !lowering.positive_steps || proves(greater(step, 0));
}

// An axis with a step that is not allowed is gathered instead.
bool lower_steps(Rewriter& rw, const Node& node) {
  const Lowering& lowering = rw.settings.lowering;
  if (!lowering.unit_steps && !lowering.positive_steps) return rw.decline(kNotAskedFor);
  const AllBounds bounds = bounds_of(rw, node);
  Dims allowed;
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    if (allows_step(lowering, bounds[i].step)) allowed.push_back(i);
  }
  if (allowed.size() == bounds.size()) return rw.decline("its steps are allowed");
  const auto piece = piece_of(rw, node.output(0));
  if (!piece) return rw.decline("its input's rank is not known");
  ValueId result = allowed.empty() ? node.input(0) : emit_some_axes(rw, node, node.input(0), bounds, allowed);
  for (const auto& [axis, start, end, step] : bounds) {
    if (allows_step(lowering, step)) continue;
    const auto indices = emit_indices(rw, piece->windows[axis]);
    if (!indices) return rw.decline("its indices cannot be computed from sizes in this opset");
    result = rw.emit("Gather", {result, *indices}, {int_attribute("axis", static_cast<std::int64_t>(axis))});
  }
  return rw.replace(node, result, Gain::Any);
}

bool lower_axes(Rewriter& rw, const Node& node) {
  if (!rw.settings.lowering.single_axis) return rw.decline(kNotAskedFor);
  const AllBounds bounds = bounds_of(rw, node);
  if (bounds.size() < 2) return rw.decline("it cuts one axis");
  ValueId result = node.input(0);
  for (std::size_t i = 0; i < bounds.size(); ++i) result = emit_some_axes(rw, node, result, bounds, Dims{i});
  return rw.replace(node, result, Gain::Any);
}

bool lower_bounds(Rewriter& rw, const Node& node) {
  if (!rw.settings.lowering.in_range_bounds) return rw.decline(kNotAskedFor);
  AllBounds bounds = bounds_of(rw, node);
  bool changed = false;
  Dims all;
  for (rules::AxisBounds& each : bounds) {
    all.push_back(all.size());
    const auto inside = bounds_in_range(shape_of(rw, node.input(0)), each);
    if (inside) each = {each.axis, *inside->start, *inside->stop, inside->step};
    changed |= inside.has_value();
  }
  // A list that is computed in part is taken as it is, so its numbers cannot change.
  const auto is_constant = [](const rules::AxisBounds& each) {
    return as_constants(Dims{each.start, each.end, each.step}).has_value();
  };
  if (!changed) return rw.decline("no constant bound lies outside an axis of known size");
  if (!std::ranges::all_of(bounds, is_constant)) return rw.decline("some of its bounds are computed");
  return rw.replace(node, emit_some_axes(rw, node, node.input(0), bounds, all), Gain::Any);
}

bool lower_split(Rewriter& rw, const Node& node) {
  if (!rw.settings.lowering.split_as_slices) return rw.decline(kNotAskedFor);
  Op op = rw.op(node);
  const auto [axis, windows] = rules::split_windows(op);
  SmallVector<ValueId> results;
  for (const Window& window : windows) {
    const auto start = build_sizes(rw, Dims{shorten(window.start)});
    const auto end = build_sizes(rw, Dims{shorten(window.at(window.count))});
    if (!start || !end) return rw.decline("its lengths cannot be computed from sizes");
    results.push_back(emit_slice(rw, node.input(0), std::array{*start, *end, rw.constant(Dims{axis})}));
  }
  return rw.replace(std::array{&node}, results, Gain::Any);
}

std::optional<std::string_view> unmet_slice_lowering(Rewriter& rw, const Node& node) {
  const Lowering& lowering = rw.settings.lowering;
  if (node.is("Split") && lowering.split_as_slices) return "it checks the size of its axis, or its lengths are unknown";
  if (!node.is("Slice") ||
      !(lowering.unit_steps || lowering.positive_steps || lowering.single_axis || lowering.in_range_bounds))
    return std::nullopt;
  try {
    const AllBounds bounds = bounds_of(rw, node);
    const std::string_view obstacle =
        rw.is_hazard(node) ? "runtimes disagree on it" : "its bounds depend on values, or the opset has no Range";
    const auto is_unmet = [&](const rules::AxisBounds& each) {
      return !allows_step(lowering, each.step) ||
             (lowering.in_range_bounds && bounds_in_range(shape_of(rw, node.input(0)), each));
    };
    return (lowering.single_axis && bounds.size() > 1) || std::ranges::any_of(bounds, is_unmet)
               ? std::optional(obstacle)
               : std::nullopt;
  } catch (const Undetermined&) {
    return "its axes or its input's rank are unknown";
  }
}

}  // namespace slicewise::rewrite
