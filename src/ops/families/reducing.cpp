// Operators that work along axes: reductions, running sums and softmax.
#include "ops/families/rules.h"

namespace slicewise::rules {
namespace {

Dims reduced_shape(Shape x, std::span<const std::size_t> axes, bool keep) {
  Dims shape;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (!contains(axes, i)) shape.push_back(x[i]);
    if (contains(axes, i) && keep) shape.push_back(1);
  }
  return shape;
}

// Returns the axes that it reduces.
SmallVector<std::size_t> reduce(Op& op) {
  const Tensor& data = op.input(0);
  op.output(0).dtype = data.dtype;
  const bool keep = op.flag("keepdims", true);
  const Dims listed = op.list("axes", 1).value_or(Dims());
  const bool reduces_all = listed.empty() && !op.flag("noop_with_empty_axes");
  if (reduces_all && !keep) op.set(0, Shape());
  const Shape x = op.shape(0);
  // onnxruntime ignores the axes of a scalar.
  if (x.empty()) {
    op.set(0, x);
    return {};
  }
  if (!as_constants(listed)) {
    if (keep || listed.size() == 1) op.set(0, Dims(x.size() - std::size_t{!keep}, Dim::unknown()));
    op.axes(listed, x.size());
  }
  SmallVector<std::size_t> axes;
  for (std::size_t i = 0; reduces_all && i < x.size(); ++i) axes.push_back(i);
  for (const Dim axis : listed) push_unique(axes, op.axis(axis.offset(), x.size()));
  op.set(0, reduced_shape(x, axes, keep));
  return axes;
}

void infer_reduce(Op& op) { reduce(op); }

template <Arithmetic Kind>
void infer_reduce_values(Op& op) {
  const auto axes = reduce(op);
  const Tensor& data = op.input(0);
  // The order of a float sum is the runtime's choice.
  const bool is_ordered =
      is_integer(data.dtype) || Kind == Arithmetic::Min || Kind == Arithmetic::Max || data.value_count() <= 2;
  if (!data.has_values || !is_ordered) return;
  if (data.value_count() == 0) {
    const bool has_identity = is_integer(data.dtype) && (Kind == Arithmetic::Add || Kind == Arithmetic::Mul);
    if (has_identity && op.small_output()) op.set_values(0, Dims(*op.small_output(), Kind == Arithmetic::Mul ? 1 : 0));
    return;
  }
  // Moves the reduced axes last, so that each result is a run of elements.
  Dims shape;
  Integers strides;
  const Integers old_strides = strides_of(data.shape);
  for (const bool reduced : {false, true}) {
    for (std::size_t i = 0; i < data.shape.size(); ++i) {
      if (contains(axes, i) != reduced) continue;
      shape.push_back(data.shape[i]);
      strides.push_back(old_strides[i]);
    }
  }
  const Elements ordered = read_strided(data, shape, strides);
  const std::size_t run = ordered.size() / *op.small_output();
  Elements values;
  for (std::size_t start = 0; start < ordered.size(); start += run) {
    Element total = ordered[start];
    for (std::size_t i = 1; i < run; ++i) total = compute(op, Kind, total, ordered[start + i], data.dtype);
    values.push_back(total);
  }
  op.set_elements(0, values);
}

void infer_arg_extreme(Op& op) {
  const Shape x = op.shape(0);
  const std::size_t axis = x.empty() ? 0 : op.axis(op.integer("axis", 0), x.size());
  op.set(0, reduced_shape(x, std::array{axis}, op.flag("keepdims", true)));
  op.unknown(Reason::ValueDependent);
}

void infer_cum_sum(Op& op) {
  infer_same_shape(op);
  const Tensor& data = op.input(0);
  if (!data.has_integers() || data.shape.size() != 1 || op.flag("reverse")) return;
  Dims values;
  Dim total = 0;
  for (const Dim value : data.values) {
    const Dim before = total;
    total = compute(op, Arithmetic::Add, total, value, data.dtype).integer;
    values.push_back(op.flag("exclusive") ? before : total);
  }
  op.set_values(0, values);
}

void infer_along_axis(Op& op) {
  // Before this opset, the axis is where the input is flattened to a matrix.
  constexpr std::int64_t kAlongOneAxis = 13;
  if (op.attribute("axis", AttributeType::Int) != nullptr && op.opset >= kAlongOneAxis)
    op.axis(op.integer("axis"), op.shape(0).size());
  infer_same_shape(op);
}

// [N, C, d...] scores and [N, d...] labels.
void infer_loss(Op& op) {
  const Shape scores = op.shape(0, 2);
  const bool per_element = op.word("reduction", "mean") == "none";
  op.set(1, scores);
  // onnxruntime also takes fewer labels than scores, and gives a loss for each label.
  op.set(0, per_element ? op.shape(1) : Shape());
}

constexpr auto kReducingOperators = std::to_array<Operator>({
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare", {1, 2}, {kByRule}, infer_reduce},
    {"ReduceSum", {1, 2}, {kByRule}, infer_reduce_values<Arithmetic::Add>},
    {"ReduceProd", {1, 2}, {kByRule}, infer_reduce_values<Arithmetic::Mul>},
    {"ReduceMin", {1, 2}, {kByRule}, infer_reduce_values<Arithmetic::Min>},
    {"ReduceMax", {1, 2}, {kByRule}, infer_reduce_values<Arithmetic::Max>},
    {"ArgMax ArgMin", {}, {DType::Int64}, infer_arg_extreme, kDecides},
    {"CumSum", {2, 2}, {like(0)}, infer_cum_sum},
    {"CumProd", {2, 2}, {like(0)}, infer_same_shape},
    {"Hardmax", {}, {like(0)}, infer_along_axis, kDecides},
    {"LogCumSumExp LogSoftmax LpNormalization Softmax", {}, {like(0)}, infer_along_axis},
    {"NegativeLogLikelihoodLoss", {2, 3}, {like(0)}, infer_loss},
    {"SoftmaxCrossEntropyLoss", {2, 3, 2}, {like(0)}, infer_loss},
});

constexpr auto kReducingSignatures = std::to_array<SignatureText>({
    {"ArgMax", R"(
       7: data: T -> reduced: int64; T = numbers; with axis?: int, keepdims?: int;
      12: with select_last_index?: int;
      13: T += bfloat16;)"},
    {"ArgMin", R"(
       7: data: T -> reduced: int64; T = numbers; with axis?: int, keepdims?: int;
      12: with select_last_index?: int;
      13: T += bfloat16;)"},
    {"CumProd", R"(
      26: x: T, axis: T2 -> y: T; T = floats bfloat16 int32 int64 uint32 uint64; T2 = int32 int64;
          with exclusive?: int, reverse?: int;)"},
    {"CumSum", R"(
      11: x: T, axis: T2 -> y: T; T = float32 float64 int32 int64 uint32 uint64; T2 = int32 int64;
          with exclusive?: 0|1, reverse?: 0|1;
      14: T += bfloat16 float16;)"},
    {"Hardmax", "7: input: T -> output: T; T = floats; with axis?: int; 13: T += bfloat16;"},
    {"LogCumSumExp", "29: X: T -> Y: T; T = floats bfloat16; with axis?: int;"},
    {"LogSoftmax", "7: input: T -> output: T; T = floats; with axis?: int; 13: T += bfloat16;"},
    {"LpNormalization", "7: input: T -> output: T; T = floats; with axis?: int, p?: 1|2; 22: T += bfloat16;"},
    {"NegativeLogLikelihoodLoss", R"(
      12: input: T, target: Tind, weight?: T -> loss: T; T = floats; Tind = int32 int64;
          with ignore_index?: int, reduction?: string;
      22: T += bfloat16;)"},
    {"ReduceL1", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      13: T += bfloat16;
      18: data: T, axes?: int64 -> reduced: T; with noop_with_empty_axes?: int; without axes;)"},
    {"ReduceL2", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      13: T += bfloat16;
      18: data: T, axes?: int64 -> reduced: T; with noop_with_empty_axes?: int; without axes;)"},
    {"ReduceLogSum", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      13: T += bfloat16;
      18: data: T, axes?: int64 -> reduced: T; with noop_with_empty_axes?: int; without axes;
      28: T = floats bfloat16;)"},
    {"ReduceLogSumExp", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      13: T += bfloat16;
      18: data: T, axes?: int64 -> reduced: T; with noop_with_empty_axes?: int; without axes;
      28: T = floats bfloat16;)"},
    {"ReduceMax", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      12: T += int8 uint8;
      13: T += bfloat16;
      18: data: T, axes?: int64 -> reduced: T; with noop_with_empty_axes?: int; without axes;
      20: T += bool;)"},
    {"ReduceMean", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      13: T += bfloat16;
      18: data: T, axes?: int64 -> reduced: T; with noop_with_empty_axes?: int; without axes;)"},
    {"ReduceMin", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      12: T += int8 uint8;
      13: T += bfloat16;
      18: data: T, axes?: int64 -> reduced: T; with noop_with_empty_axes?: int; without axes;
      20: T += bool;)"},
    {"ReduceProd", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      13: T += bfloat16;
      18: data: T, axes?: int64 -> reduced: T; with noop_with_empty_axes?: int; without axes;)"},
    {"ReduceSum", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      13: data: T, axes?: int64 -> reduced: T; T += bfloat16; with noop_with_empty_axes?: int; without axes;)"},
    {"ReduceSumSquare", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      13: T += bfloat16;
      18: data: T, axes?: int64 -> reduced: T; with noop_with_empty_axes?: int; without axes;)"},
    {"Softmax", "7: input: T -> output: T; T = floats; with axis?: int; 13: T += bfloat16;"},
    {"SoftmaxCrossEntropyLoss", R"(
      12: scores: T, labels: Tind, weights?: T -> output: T, log_prob?: T; T = floats; Tind = int32 int64;
          with ignore_index?: int, reduction?: string;
      13: T += bfloat16;)"},
});

}  // namespace

Family reducing_family() { return {"", kReducingOperators, kReducingSignatures}; }

}  // namespace slicewise::rules
