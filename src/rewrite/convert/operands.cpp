// Attributes that became inputs, and axes that came to mean something else.
#include <cmath>
#include <numeric>

#include "rewrite/convert/steps.h"

namespace slicewise::convert {
namespace {

// From this opset on, Reshape can be told that a 0 in its target is a size.
constexpr std::int64_t kReshapeAllowsZero = 14;

std::optional<float> known_float(const Edit& edit, std::size_t i) {
  const auto values = edit.known_floats(i);
  return values && values->size() == 1 ? std::optional(values->front()) : std::nullopt;
}

// The size of an axis of input 0, as a list of one.
ValueId measure_axis(Edit& edit, std::int64_t axis) {
  const ValueId shape = edit.emit("Shape", {edit.input(0)});
  return edit.emit("Gather", {shape, edit.int_list({axis})});
}

Dim size_of_axis(const Edit& edit, std::int64_t axis) {
  if (!edit.operand(0).ranked) return Dim::unknown();
  const std::int64_t counted = edit.from_front(axis);
  return counted < edit.rank(0) ? edit.shape(0)[static_cast<std::size_t>(counted)] : Dim::unknown();
}

}  // namespace

void list_to_input(Edit& edit, std::string_view name, std::size_t i) {
  const Integers values = edit.integers(name);
  if (!values.empty() || name == "shape") edit.set_input(i, edit.int_list(values));
  edit.remove(name);
}

void input_to_list(Edit& edit, std::string_view name, std::size_t i) {
  const Integers values = edit.constant_integers(i, name);
  // No axes to unsqueeze leave the tensor as it is. For Squeeze, runtimes differ.
  if (values.empty() && edit.node.is("Unsqueeze")) return edit.replace_by(edit.input(0));
  if (values.empty() && edit.has(i) && edit.node.is("Squeeze")) refuse("its list of axes is empty");
  if (!values.empty()) edit.set_list(name, values);
  edit.set_input(i, kAbsent);
}

void slice_bounds_to_inputs(Edit& edit) {
  list_to_input(edit, "starts", 1);
  list_to_input(edit, "ends", 2);
  list_to_input(edit, "axes", 3);
}

void slice_bounds_to_attributes(Edit& edit) {
  const Integers steps = edit.constant_integers(4, "steps");
  if (std::ranges::count(steps, 1) != std::ssize(steps)) refuse("it has steps");
  edit.keep_inputs(4);
  input_to_list(edit, "axes", 3);
  input_to_list(edit, "ends", 2);
  input_to_list(edit, "starts", 1);
}

void clip_bounds_to_inputs(Edit& edit) {
  for (const auto& [i, name] : {std::pair{1U, "min"}, {2U, "max"}}) {
    if (edit.attribute(name) != nullptr) edit.set_input(i, edit.scalar(edit.number(name, 0), edit.input(0)));
    edit.remove(name);
  }
}

void clip_bounds_to_attributes(Edit& edit) {
  const auto least = known_float(edit, 1);
  const auto most = known_float(edit, 2);
  const bool are_constants = (least || !edit.has(1)) && (most || !edit.has(2));
  const bool are_crossed = least && most && *least > *most;
  // The bounds that are left out are those of float32 there.
  if (!are_constants || are_crossed || edit.operand(0).dtype == DType::Double) {
    ValueId result = edit.input(0);
    if (edit.has(1)) result = edit.emit("Max", {result, edit.input(1)});
    if (edit.has(2)) result = edit.emit("Min", {result, edit.input(2)});
    return edit.replace_by(result);
  }
  if (least) edit.set(float_attribute("min", *least));
  if (most) edit.set(float_attribute("max", *most));
  edit.keep_inputs(1);
}

void pads_to_inputs(Edit& edit) {
  edit.set_input(1, edit.int_list(edit.integers("pads")));
  const float value = edit.number("value", 0);
  if (value != 0 || std::signbit(value)) edit.set_input(2, edit.scalar(value, edit.input(0)));
  edit.remove("pads");
  edit.remove("value");
}

void pads_to_attributes(Edit& edit) {
  if (edit.has(2)) {
    const auto value = known_float(edit, 2);
    if (!value) refuse("its input 'constant_value' is not a float32 constant");
    edit.set(float_attribute("value", *value));
  }
  edit.keep_inputs(2);
  input_to_list(edit, "pads", 1);
}

void pad_every_axis(Edit& edit) {
  if (edit.has(3)) {
    const Integers axes = edit.constant_integers(3, "axes");
    const std::int64_t count = std::ssize(axes);
    const std::int64_t rank = edit.rank(0);
    // Each of the new pads is one of the old, or a zero that is put after them.
    Integers picks(static_cast<std::size_t>(2 * rank), 2 * count);
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t axis = edit.from_front(axes[i]);
      if (axis >= rank) refuse("its axis {} is out of range", axis);
      picks[axis] = i;
      picks[axis + rank] = i + count;
    }
    const ValueId pads = edit.emit("Concat", {edit.input(1), edit.int_list({0})}, {int_attribute("axis", 0)});
    edit.set_input(1, edit.emit("Gather", {pads, edit.int_list(picks)}));
  }
  edit.set_input(3, kAbsent);
}

void reduced_axes_to_attribute(Edit& edit) {
  const bool reduces_nothing = edit.integer("noop_with_empty_axes", 0) != 0 && edit.is_empty(1);
  edit.remove("noop_with_empty_axes");
  if (!reduces_nothing) return input_to_list(edit, "axes", 1);
  // What is done to each element is still done, so an axis of one is reduced.
  edit.set_input(0, edit.emit("Unsqueeze", {edit.input(0), edit.int_list({0})}));
  edit.keep_inputs(1);
  edit.set_list("axes", {0});
  edit.set("keepdims", 0);
}

void count_axes_from_front(Edit& edit) {
  if (edit.integer("axis", 0) < 0) edit.set("axis", edit.from_front(edit.integer("axis", 0)));
  const bool is_slice = edit.node.is("Slice");
  Integers axes = is_slice ? edit.constant_integers(3, "axes") : edit.integers("axes");
  if (std::ranges::none_of(axes, [](std::int64_t axis) { return axis < 0; })) return;
  const std::int64_t rank = edit.rank(0) + (edit.node.is("Unsqueeze") ? std::ssize(axes) : 0);
  for (std::int64_t& axis : axes) axis += axis < 0 ? rank : 0;
  if (!is_slice) return edit.set_list("axes", axes);
  const ValueId counted = edit.int_list(axes);
  edit.set_input(3, edit.cast(counted, edit.dtype(3)));
}

// Before opset 13, the axis and all those after it were taken as one.
void softmax_on_one_axis(Edit& edit) {
  const std::int64_t axis = edit.integer("axis", 1);
  if (axis == -1) return;
  const Tensor x = edit.operand(0);
  if (x.ranked) {
    Integers long_axes;
    for (std::int64_t i = edit.from_front(axis); i < edit.rank(0); ++i) {
      if (x.shape[static_cast<std::size_t>(i)] != Dim(1)) long_axes.push_back(i);
    }
    if (long_axes.size() <= 1) return edit.set("axis", long_axes.empty() ? axis : long_axes[0]);
  }
  const auto is_positive = [](Dim size) { return proves(at_least(size, 1)); };
  // A 0 in the target copies the matrix's dim, which is the same for the first axis alone.
  const bool may_copy =
      x.ranked && std::ranges::all_of(x.shape.subspan(edit.from_front(axis) == 0 ? 0 : 1), is_positive);
  if (!may_copy && edit.target() < kReshapeAllowsZero)
    refuse("it spans several axes that may be empty, which needs opset 14");
  const ValueId shape = edit.emit("Shape", {edit.input(0)});
  edit.set_input(0, edit.emit("Flatten", {edit.input(0)}, {int_attribute("axis", axis)}));
  edit.set("axis", -1);
  const ValueId matrix = edit.take_output();
  edit.emit("Reshape", {matrix, shape}, {int_attribute("allowzero", may_copy ? 0 : 1)});
  edit.give_output();
}

void softmax_on_last_axis(Edit& edit) {
  const std::int64_t axis = edit.integer("axis", -1);
  if (axis == -1) return edit.set("axis", -1);
  const std::int64_t last = edit.rank(0) - 1;
  if (axis >= last) return;
  Integers order(static_cast<std::size_t>(last + 1));
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[edit.from_front(axis)], order.back());
  edit.set_input(0, edit.emit("Transpose", {edit.input(0)}, {edit.list("perm", order)}));
  edit.set("axis", last);
  edit.emit("Transpose", {edit.take_output()}, {edit.list("perm", order)});
  edit.give_output();
}

// With num_outputs, runtimes refuse to split an empty axis.
void count_split_outputs(Edit& edit) {
  if (!edit.is_empty(1)) return;
  const std::int64_t count = std::ssize(edit.node.outputs);
  const std::int64_t axis = edit.integer("axis", 0);
  if (proves(at_least(size_of_axis(edit, axis), 1))) {
    edit.keep_inputs(1);
    return edit.set("num_outputs", count);
  }
  const ValueId size = measure_axis(edit, axis);
  edit.set_input(1, edit.emit("Div", {size, edit.int_list(Integers(edit.node.outputs.size(), count))}));
}

// With num_outputs, the last part is shorter if the axis does not divide.
void list_split_sizes(Edit& edit) {
  const std::int64_t count = edit.integer("num_outputs", 0);
  const std::int64_t axis = edit.integer("axis", 0);
  edit.remove("num_outputs");
  if (count <= 0 || proves(equal(floor_mod(size_of_axis(edit, axis), count), 0))) return;
  if (count != std::ssize(edit.node.outputs)) refuse("its 'num_outputs' is not the number of its outputs");
  const ValueId size = measure_axis(edit, axis);
  const ValueId rounded_up = edit.emit("Add", {size, edit.int_list({count - 1})});
  const ValueId part = edit.emit("Div", {rounded_up, edit.int_list({count})});
  const ValueId parts = edit.emit("Expand", {part, edit.int_list({count - 1})});
  const ValueId taken = edit.emit("Mul", {part, edit.int_list({count - 1})});
  edit.set_input(1, edit.emit("Concat", {parts, edit.emit("Sub", {size, taken})}, {int_attribute("axis", 0)}));
}

// It makes no difference where a size cannot be 0, or is the input's size on the same axis.
void drop_allowzero(Edit& edit) {
  if (edit.integer("allowzero", 0) != 0) {
    const Tensor x = edit.operand(0);
    const Tensor target = edit.operand(1);
    const auto is_positive = [](Dim size) { return proves(at_least(size, 1)); };
    // Beside a copied 0, nothing says what a -1 is.
    const bool infers_one = contains(target.values, Dim(-1));
    bool is_same = target.has_integers();
    for (std::size_t i = 0; i < target.values.size(); ++i) {
      const Dim size = target.values[i];
      const bool is_copy = i < x.shape.size() && proves(equal(size, x.shape[i]));
      is_same &= (is_copy && !infers_one) || is_positive(size) || size == Dim(-1);
    }
    const bool has_elements = x.ranked && std::ranges::all_of(x.shape, is_positive);
    if (!is_same && !has_elements) refuse("a size in its target may be 0, which means a copied size there");
  }
  edit.remove("allowzero");
}

void constant_as_tensor(Edit& edit) {
  for (const std::string_view name : {"value_float", "value_floats", "value_int", "value_ints"}) {
    const Attribute* found = edit.attribute(name);
    if (found == nullptr) continue;
    if (found->type == AttributeType::Int) return edit.replace_by(edit.int_scalar(found->integer));
    if (found->type == AttributeType::Ints) return edit.replace_by(edit.int_list(found->integers));
    if (found->type == AttributeType::Floats) return edit.replace_by(edit.constant(*found->literal));
    const std::string_view bytes(reinterpret_cast<const char*>(&found->number), sizeof(float));
    return edit.replace_by(edit.constant({.dtype = DType::Float, .bytes = bytes}));
  }
}

// Before opset 21, GroupNormalization had one scale and bias for each group.
void scale_each_channel(Edit& edit) {
  const ValueId channels = measure_axis(edit, 1);
  const ValueId per_group = edit.emit("Div", {channels, edit.int_list({edit.integer("num_groups", 1)})});
  for (const std::size_t i : {1U, 2U}) {
    const ValueId column = edit.emit("Reshape", {edit.input(i), edit.int_list({-1, 1})});
    const ValueId repeated = edit.emit("Expand", {column, per_group});
    edit.set_input(i, edit.emit("Reshape", {repeated, edit.int_list({-1})}));
  }
}

}  // namespace slicewise::convert
