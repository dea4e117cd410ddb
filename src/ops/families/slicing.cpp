// Operators that cut an axis or extend one.
#include "ops/families/slicing.h"

#include <numeric>

#include "ops/families/rules.h"

namespace slicewise::rules {
namespace {

// The opsets from which Pad's value is an input, and Split's last piece may be shorter.
constexpr std::int64_t kPadValueAsInput = 11;
constexpr std::int64_t kUnevenSplit = 18;

Dims leading_axes(std::size_t count) {
  Dims axes;
  for (std::size_t i = 0; i < count; ++i) axes.push_back(i);
  return axes;
}

Window slice_window(Op& op, Dim size, const AxisBounds& bounds) {
  const auto [axis, start, end, step] = bounds;
  op.require(not_equal(step, 0), "a step is 0");
  if (proves(greater(step, 0))) {
    if (end != kMaxSize) return make_window(size, start, end, step);
    if (range(size).high > kMaxSize) std::ignore = op.note_ranges(std::array{ExactRange{size, kMaxSize}});
    return make_window(size, start, kInt64Max, step);
  }
  Window window = make_window(size, start, end, step, Clamp::Onnx);
  if (is_onnxruntime_sentinel(end)) {
    window.count =
        op.agreed(window.count, make_window(size, start, open_stop(step), step, Clamp::Onnx).count,
                  "a backward slice that ends at INT_MAX is empty by the text, and runs to index 0 in onnxruntime");
  } else if (start != -1 && !proves_equal(window.count, make_window(size, start, end, step).count)) {
    op.note_hazard(
        "a backward slice that starts before the axis gives one element by the text and in "
        "onnxruntime, and none in NumPy and ONNX's reference evaluator");
  }
  return window;
}

void infer_slice(Op& op) {
  op.set(0, Dims(op.shape(0).size(), Dim::unknown()));
  set_windows(op, 0, slice_windows(op));
}

void infer_split(Op& op) {
  Dims unsplit(op.shape(0));
  unsplit[op.axis(op.integer("axis", 0), unsplit.size())] = Dim::unknown();
  for (std::size_t i = 0; op.has(1) && !op.input(1).has_values && i < op.output_count(); ++i) op.set(i, unsplit);
  const auto [axis, pieces] = split_windows(op);
  Windows windows = whole_windows(op.shape(0));
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    windows[axis] = pieces[i];
    set_windows(op, i, windows);
  }
}

void concat_values(Op& op, std::size_t axis) {
  const auto inputs = std::views::iota(std::size_t{0}, op.input_count());
  if (!op.small_output() || std::ranges::none_of(inputs, [&](std::size_t i) { return op.input(i).has_values; })) return;
  const AxisSplit whole(op.output(0).shape, axis);
  Elements values;
  for (std::size_t row = 0; row < whole.outer; ++row) {
    for (const std::size_t i : inputs) {
      const Tensor& part = op.input(i);
      const auto count = small_volume(part.shape, kMaxValues);
      if (!count) return;
      const std::size_t length = *count / whole.outer;
      for (std::size_t k = 0; k < length; ++k)
        values.push_back(part.has_values ? part.element(row * length + k) : Element());
    }
  }
  op.set_elements(0, values);
}

void infer_concat(Op& op) {
  SmallVector<Shape> parts;
  for (std::size_t i = 0; i < op.input_count(); ++i) parts.push_back(op.shape(i));
  const std::size_t axis = op.axis(op.integer("axis"), parts[0].size());
  op.set(0, concat_shape(op, parts, axis));
  concat_values(op, axis);
}

void infer_center_crop_pad(Op& op) {
  Dims shape(op.shape(0));
  const Dims sizes = op.elements(1);
  const auto axes = op.axes(op.list("axes", 2).value_or(leading_axes(shape.size())), shape.size());
  if (axes.size() != sizes.size()) op.cannot_run(text("it has {} sizes for {} axes", sizes.size(), axes.size()));
  for (std::size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = sizes[i];
  op.set(0, shape);
}

constexpr auto kSlicingOperators = std::to_array<Operator>({
    {"Slice", {1, 5}, {like(0)}, infer_slice, kMovesData | kSizedByOperand},
    {"Split", {1, 2, kMany}, {like(0)}, infer_split, kMovesData, 2},
    {"Concat", {1, kMany}, {like(0)}, infer_concat, kMovesData, 4},
    {"Pad", {1, 4}, {like(0)}, infer_pad, kSizedByOperand, 2},
    {"CenterCropPad", {2, 2}, {like(0)}, infer_center_crop_pad},
});

constexpr auto kSlicingSignatures = std::to_array<SignatureText>({
    {"CenterCropPad", R"(
      18: input_data: T, shape: Tind -> output_data: T; T = basic bfloat16; Tind = int32 int64; with axes?: ints;)"},
    {"Concat", "7: inputs+: T -> concat_result: T; T = basic; with axis: int; 13: T += bfloat16;"},
    {"Pad", R"(
       7: data: T -> output: T; T = floats; with mode?: constant|reflect|edge|wrap, pads: ints, value?: float;
      11: data: T, pads: int64, constant_value?: T -> output: T; T = numbers; without pads, value;
      13: T = basic bfloat16;
      18: data: T, pads: int64, constant_value?: T, axes?: Tind -> output: T; Tind = int32 int64;
      21: T += float8s int4s;
      23: T += float4e2m1;
      24: T += float8e8m0;
      25: T += int2s;)"},
    {"Slice", R"(
       7: data: T -> output: T; T = basic; with axes?: ints, ends: ints, starts: ints;
      10: data: T, starts: Tind, ends: Tind, axes?: Tind, steps?: Tind -> output: T; Tind = int32 int64;
          without axes, ends, starts;
      13: T += bfloat16;)"},
    {"Split", R"(
       7: input: T -> outputs+: T; T = basic; with axis?: int, split?: ints;
      13: input: T, split?: int64 -> outputs+: T; T += bfloat16; without split;
      18: with num_outputs?: int >= 1;)"},
});

}  // namespace

Family slicing_family() { return {"", kSlicingOperators, kSlicingSignatures}; }

Windows whole_windows(Shape shape) {
  Windows windows;
  for (const Dim size : shape) windows.push_back({0, 1, size});
  return windows;
}

SmallVector<AxisBounds, 4> slice_bounds(Op& op) {
  const auto starts = op.list("starts", 1);
  const auto ends = op.list("ends", 2);
  if (!starts || !ends) op.malformed("it needs starts and ends");
  const Dims listed = op.list("axes", 3).value_or(leading_axes(starts->size()));
  const Dims steps = op.has(4) ? op.elements(4) : Dims(starts->size(), 1);
  if (ends->size() != starts->size() || listed.size() != starts->size() || steps.size() != starts->size()) {
    op.cannot_run("starts, ends, axes and steps differ in length");
  }
  SmallVector<AxisBounds, 4> bounds;
  for (const std::size_t axis : op.axes(listed, op.shape(0, 1).size())) {
    const std::size_t i = bounds.size();
    bounds.push_back({axis, (*starts)[i], (*ends)[i], steps[i]});
  }
  return bounds;
}

Windows slice_windows(Op& op) {
  Windows windows = whole_windows(op.shape(0));
  for (const AxisBounds& bounds : slice_bounds(op))
    windows[bounds.axis] = slice_window(op, op.shape(0)[bounds.axis], bounds);
  return windows;
}

std::pair<std::size_t, Windows> split_windows(Op& op) {
  const std::size_t axis = op.axis(op.integer("axis", 0), op.shape(0).size());
  const Dim size = op.shape(0)[axis];
  const std::size_t count = op.output_count();
  Dims lengths = op.list("split", 1).value_or(Dims());
  if (lengths.empty())
    lengths = op.opset >= kUnevenSplit ? onnx_split_lengths(size, count) : Dims(count, floor_div(size, count));
  if (lengths.size() != count) op.cannot_run(text("it has {} lengths for {} outputs", lengths.size(), count));
  for (const Dim length : lengths)
    op.require(at_least(length, 0), "an axis of {} does not split into {}", size, lengths);
  op.require(equal(std::accumulate(lengths.begin(), lengths.end(), Dim(0)), size),
             "an axis of {} does not split into {}", size, lengths);
  return {axis, consecutive_windows(lengths)};
}

SmallVector<std::pair<Dim, Dim>> pad_amounts(Op& op) {
  const std::size_t rank = op.shape(0).size();
  const auto pads = op.list("pads", 1);
  if (!pads) op.malformed("it has no pads");
  const auto axes = op.axes(op.has(3) ? op.elements(3) : leading_axes(rank), rank, Repeats::AreUndefined);
  if (pads->size() != 2 * axes.size()) op.cannot_run(text("it has {} pads for {} axes", pads->size(), axes.size()));
  SmallVector<std::pair<Dim, Dim>> amounts(rank);
  for (std::size_t i = 0; i < axes.size(); ++i) amounts[axes[i]] = {(*pads)[i], (*pads)[i + axes.size()]};
  return amounts;
}

void infer_pad(Op& op) {
  const Shape x = op.shape(0);
  op.set(0, Dims(x.size(), Dim::unknown()));
  const auto amounts = pad_amounts(op);
  const bool is_constant = op.word("mode", "constant") == "constant";
  Dims shape;
  for (std::size_t i = 0; i < x.size(); ++i) {
    shape.push_back(x[i] + amounts[i].first + amounts[i].second);
    op.require(at_least(shape[i], 0), "axis {} would have size {}", i, shape[i]);
    if (!is_constant)
      op.require_any({at_least(x[i], 1), at_most(shape[i], 0)}, "axis {} is empty, so it has no edge to repeat", i);
  }
  op.set(0, shape);

  const Tensor& data = op.input(0);
  if (x.size() != 1 || !is_constant || op.opset < kPadValueAsInput || !data.has_values || !op.small_output()) return;
  const std::int64_t before = amounts[0].first.constant().value_or(-1);
  if (before < 0 || amounts[0].second.offset() < 0) return;
  Element fill;
  if (!op.has(2)) fill = is_float(data.dtype) ? op.keep(Real(0, data.dtype)) : Element(Dim(0));
  if (op.has(2) && op.input(2).value_count() == 1) fill = op.input(2).element(0);
  Elements values(*op.small_output(), fill);
  std::ranges::copy(broadcast_values(data, x), values.begin() + before);
  op.set_elements(0, values);
}

// onnxruntime takes the other dims from the first operand that is not empty, and checks no empty one.
Dims concat_shape(Op& op, std::span<const Shape> parts, std::size_t axis) {
  Dims shape(parts[0]);
  for (const Shape part : parts.subspan(1)) {
    if (part.size() != shape.size()) {
      const Clause either_empty = empty_or(concatenate({parts[0], part}), {});
      op.require_any(either_empty, "{} and {} differ in rank", parts[0], part);
      op.give_up(Reason::RankVaries);
    }
    shape[axis] = shape[axis] + part[axis];
  }
  const auto is_empty = [](Shape part) {
    Dim smallest = 1;
    for (const Dim dim : part) smallest = min(smallest, dim);
    return at_most(smallest, 0);
  };
  for (std::size_t k = 0; k < shape.size(); ++k) {
    const auto differs = [&](Shape part) { return !proves_equal(part[k], parts[0][k]); };
    if (k == axis || std::ranges::none_of(parts, differs)) continue;
    for (std::size_t i = 1; i < parts.size(); ++i) {
      for (const Shape earlier : {parts[0], parts[i - 1]}) {
        const Clause agree = empty_or(concatenate({earlier, parts[i]}), {equal(earlier[k], parts[i][k])});
        op.require_any(agree, "{} and {} differ on axis {}", earlier, parts[i], k);
      }
    }
    for (const Shape part : std::views::reverse(parts)) shape[k] = select(is_empty(part), shape[k], part[k]);
  }
  return shape;
}

}  // namespace slicewise::rules
