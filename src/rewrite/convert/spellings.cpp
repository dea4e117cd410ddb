// Newer operators in terms of older ones, by the formulas that define them.
#include <cmath>
#include <numbers>
#include <numeric>

#include "rewrite/convert/steps.h"

namespace slicewise::convert {
namespace {

constexpr float kDefaultEpsilon = 1e-5F;

ValueId with_number(Edit& edit, std::string_view op_type, ValueId x, double number) {
  return edit.emit(op_type, {x, edit.scalar(number, x)});
}

Integers axes_between(std::int64_t first, std::int64_t end) {
  Integers axes(static_cast<std::size_t>(std::max<std::int64_t>(end - first, 0)));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

ValueId normalized_axes(Edit& edit) {
  const std::int64_t axis = edit.integer("axis", -1);
  return edit.int_list(axes_between(axis, axis < 0 ? 0 : edit.rank(0)));
}

// Input 0 in the type in which its statistics are computed. Runtimes keep doubles as they are.
ValueId stashed(Edit& edit) {
  if (edit.dtype(0) == DType::Double) return edit.input(0);
  return edit.cast(edit.input(0), to_dtype(edit.integer("stash_type", 1)));
}

ValueId root_mean_square(Edit& edit, ValueId x, ValueId axes) {
  const ValueId mean = edit.emit("ReduceMean", {edit.emit("Mul", {x, x}), axes});
  return edit.emit("Sqrt", {with_number(edit, "Add", mean, edit.number("epsilon", kDefaultEpsilon))});
}

// 0, 1, 2 and so on, along an axis of input 0.
ValueId positions(Edit& edit, std::int64_t axis) {
  const ValueId size = edit.emit("Gather", {edit.emit("Shape", {edit.input(0)}), edit.int_scalar(axis)});
  return edit.emit("Range", {edit.int_scalar(0), size, edit.int_scalar(1)});
}

}  // namespace

void spell_thresholded_relu(Edit& edit) {
  const ValueId x = edit.input(0);
  const ValueId passes = with_number(edit, "Greater", x, edit.number("alpha", 1));
  edit.replace_by(edit.emit("Where", {passes, x, edit.scalar(0, x)}));
}

// The opposite comparison would be true of a NaN.
void spell_or_equal(Edit& edit) {
  const ValueId a = edit.input(0);
  const ValueId b = edit.input(1);
  const bool is_greater = edit.node.is("GreaterOrEqual");
  if (is_integer(edit.operand(0).dtype))
    return edit.replace_by(edit.emit("Not", {edit.emit(is_greater ? "Less" : "Greater", {a, b})}));
  edit.replace_by(edit.emit("Or", {edit.emit(is_greater ? "Greater" : "Less", {a, b}), edit.emit("Equal", {a, b})}));
}

void spell_celu(Edit& edit) {
  const float alpha = edit.number("alpha", 1);
  if (alpha <= 0) refuse("its 'alpha' is not positive");
  const ValueId curve = edit.emit("Elu", {with_number(edit, "Div", edit.input(0), alpha)});
  edit.replace_by(with_number(edit, "Mul", curve, alpha));
}

void spell_hard_swish(Edit& edit) {
  const ValueId gate = edit.emit("HardSigmoid", {edit.input(0)}, {float_attribute("alpha", 1.0F / 6)});
  edit.replace_by(edit.emit("Mul", {edit.input(0), gate}));
}

void spell_trilu(Edit& edit) {
  const ValueId x = edit.input(0);
  ValueId diagonal = edit.emit("Unsqueeze", {positions(edit, -2), edit.int_list({1})});
  if (edit.has(1)) diagonal = edit.emit("Add", {diagonal, edit.input(1)});
  const ValueId goes = edit.emit(edit.integer("upper", 1) != 0 ? "Less" : "Greater", {positions(edit, -1), diagonal});
  if (edit.dtype(0) == DType::Bool) return edit.replace_by(edit.emit("And", {x, edit.emit("Not", {goes})}));
  edit.replace_by(edit.emit("Where", {goes, edit.scalar(0, x), x}));
}

void spell_cast_like(Edit& edit) { edit.replace_by(edit.cast(edit.input(0), edit.dtype(1))); }

void spell_shape_range(Edit& edit) {
  const std::int64_t start = edit.integer("start", 0);
  const std::int64_t end = edit.integer("end", kInt64Max);
  edit.remove("start");
  if (start == 0 && edit.attribute("end") == nullptr) return;
  edit.replace_by(
      edit.emit("Slice", {edit.emit("Shape", {edit.input(0)}), edit.int_list({start}), edit.int_list({end})}));
}

void spell_layer_normalization(Edit& edit) {
  const ValueId axes = normalized_axes(edit);
  const ValueId x = stashed(edit);
  const ValueId mean = edit.emit("ReduceMean", {x, axes});
  const ValueId centred = edit.emit("Sub", {x, mean});
  const ValueId deviation = root_mean_square(edit, centred, axes);
  const DType statistics = to_dtype(edit.integer("stash_type", 1));
  if (edit.is_read(1)) edit.replace_output(1, edit.cast(edit.emit("Identity", {mean}), statistics));
  if (edit.is_read(2)) edit.replace_output(2, edit.cast(edit.emit("Reciprocal", {deviation}), statistics));
  const ValueId normal = edit.cast(edit.emit("Div", {centred, deviation}), edit.dtype(0));
  const ValueId scaled = edit.emit("Mul", {normal, edit.input(1)});
  edit.replace_by(edit.has(2) ? edit.emit("Add", {scaled, edit.input(2)}) : scaled);
}

void spell_mish(Edit& edit) {
  const ValueId gate = edit.emit("Tanh", {edit.emit("Softplus", {edit.input(0)})});
  edit.replace_by(edit.emit("Mul", {edit.input(0), gate}));
}

// In the order that exporters use, which runtimes know how to fuse.
void spell_gelu(Edit& edit) {
  constexpr double kCubicTerm = 0.044715;
  const ValueId x = edit.input(0);
  ValueId curve = kAbsent;
  if (edit.word("approximate", "none") == "tanh") {
    const ValueId cube = edit.emit("Mul", {x, edit.emit("Mul", {x, x})});
    const ValueId sum = edit.emit("Add", {x, with_number(edit, "Mul", cube, kCubicTerm)});
    curve = edit.emit("Tanh", {with_number(edit, "Mul", sum, std::sqrt(2 / std::numbers::pi))});
  } else {
    curve = edit.emit("Erf", {with_number(edit, "Div", x, std::numbers::sqrt2)});
  }
  const ValueId product = edit.emit("Mul", {x, with_number(edit, "Add", curve, 1)});
  edit.replace_by(with_number(edit, "Mul", product, 0.5));
}

void spell_group_normalization(Edit& edit) {
  const ValueId shape = edit.emit("Shape", {edit.input(0)});
  const ValueId groups = edit.emit("Reshape", {stashed(edit), edit.int_list({0, edit.integer("num_groups", 1), -1})});
  const ValueId axes = edit.int_list({2});
  const ValueId centred = edit.emit("Sub", {groups, edit.emit("ReduceMean", {groups, axes})});
  const ValueId normal = edit.emit("Div", {centred, root_mean_square(edit, centred, axes)});
  ValueId result = edit.cast(edit.emit("Reshape", {normal, shape}), edit.dtype(0));
  const ValueId spatial = edit.int_list(axes_between(1, edit.rank(0) - 1));
  result = edit.emit("Mul", {result, edit.emit("Unsqueeze", {edit.input(1), spatial})});
  edit.replace_by(edit.emit("Add", {result, edit.emit("Unsqueeze", {edit.input(2), spatial})}));
}

void spell_rms_normalization(Edit& edit) {
  const ValueId axes = normalized_axes(edit);
  const ValueId x = stashed(edit);
  const ValueId normal = edit.emit("Div", {x, root_mean_square(edit, x, axes)});
  edit.replace_by(edit.emit("Mul", {edit.cast(normal, edit.dtype(1)), edit.input(1)}));
}

void spell_swish(Edit& edit) {
  const ValueId x = edit.input(0);
  const float alpha = edit.number("alpha", 1);
  const ValueId gate = edit.emit("Sigmoid", {alpha == 1 ? x : with_number(edit, "Mul", x, alpha)});
  edit.replace_by(edit.emit("Mul", {x, gate}));
}

void spell_global_lp_pool(Edit& edit) {
  const auto order = static_cast<double>(edit.integer("p", 2));
  const ValueId axes = edit.int_list(axes_between(2, edit.rank(0)));
  if (order == 2) return edit.replace_by(edit.emit("ReduceL2", {edit.input(0), axes}));
  const ValueId powers = with_number(edit, "Pow", edit.emit("Abs", {edit.input(0)}), order);
  edit.replace_by(with_number(edit, "Pow", edit.emit("ReduceSum", {powers, axes}), 1 / order));
}

}  // namespace slicewise::convert
