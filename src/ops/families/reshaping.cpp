// Operators that read a shape, or give the same elements another.
#include <numeric>

#include "ops/families/rules.h"

namespace slicewise::rules {
namespace {

void infer_shape(Op& op) {
  op.output(0).dtype = DType::Int64;
  if (!op.input(0).ranked) return op.set(0, {Dim::unknown()});
  const Shape shape = op.shape(0);
  const Window window = make_window(shape.size(), op.integer("start", 0), op.integer("end", kInt64Max));
  op.set(0, {window.count});
  if (window.count == 0) return op.set_values(0, {});
  op.set_values(0, shape.subspan(static_cast<std::size_t>(window.start.offset()),
                                 static_cast<std::size_t>(window.count.offset())));
}

void infer_size(Op& op) {
  op.output(0).dtype = DType::Int64;
  op.set(0, Shape());
  op.set_values(0, Dims{product(op.shape(0))});
}

// Removes the dims that both lists have, and returns them.
Dims cancel_common(Dims& a, Dims& b) {
  Dims common;
  for (std::size_t i = a.size(); i-- > 0;) {
    const auto match = std::find(b.begin(), b.end(), a[i]);
    if (match == b.end()) continue;
    common.push_back(a[i]);
    b.erase(match);
    a.erase(a.begin() + static_cast<std::ptrdiff_t>(i));
  }
  return common;
}

void require_same_volume(Op& op, Shape from, Shape to) {
  Dims before(from);
  Dims after(to);
  const Dims common = cancel_common(before, after);
  const Condition same = equal(product(before), product(after));
  if (!proves(same)) op.require_any(empty_or(common, {same}), "{} and {} hold different numbers of elements", from, to);
}

Dim divide_volume(Op& op, Shape before, Shape others, const Condition& applies) {
  const Dim total = product(before);
  const Dim known = product(others);
  const Dim rest = floor_div(total, known);
  op.require_any({!applies, equal(rest * known, total)}, "{} elements do not divide by {}", total, known);
  return rest;
}

// The dim that -1 stands for. Beside a dim of 0 it is an error, except that with allowzero
// onnxruntime leaves the zeros out of both volumes.
Dim remaining_dim(Op& op, Shape from, Dims others, bool allows_zero) {
  Dim smallest = 1;
  for (const Dim dim : others) {
    if (!allows_zero) op.require(at_least(dim, 1), "-1 is ambiguous beside the empty dim {}", dim);
    smallest = min(smallest, dim);
  }
  Dims before(from);
  for (Dims* dims : {&before, &others}) std::ranges::transform(*dims, dims->begin(), shorten);
  cancel_common(before, others);
  const Condition is_plain = at_least(smallest, 1);
  const Dim plain = contains(others, Dim(0)) ? 0 : divide_volume(op, before, others, is_plain);
  if (proves(is_plain)) return plain;
  op.require_any(empty_or(from, {is_plain}), "{} is not empty, but the target is", from);
  for (Dims* dims : {&before, &others})
    std::ranges::transform(*dims, dims->begin(), [](Dim dim) { return max(dim, 1); });
  return select(is_plain, plain, floor_div(product(before), product(others)));
}

void infer_reshape(Op& op) {
  const Tensor& data = op.input(0);
  op.output(0).dtype = data.dtype;
  const Dims target = op.elements(1);
  const bool zero_copies = !op.flag("allowzero");
  const auto minus_ones = std::count(target.begin(), target.end(), Dim(-1));
  if (minus_ones > 1) op.cannot_run("the target has more than one -1");

  Dims shape(target);
  SmallVector<std::size_t> unsure;
  for (std::size_t i = 0; i < target.size(); ++i) {
    const Dim entry = target[i];
    if (entry != -1) op.require(at_least(entry, minus_ones == 1 ? 0 : -1), "the target has the dim {}", entry);
    if (!proves(at_least(entry, 0))) unsure.push_back(i);
    if (!zero_copies || proves(not_equal(entry, 0))) continue;
    if (data.ranked && i >= data.shape.size()) {
      op.require(not_equal(entry, 0), "the 0 at index {} of the target has no dim to copy", i);
    } else {
      shape[i] = select(equal(entry, 0), data.ranked ? data.shape[i] : Dim::unknown(), entry);
    }
  }
  const auto others = [&](std::size_t i) { return concatenate({Shape(shape).first(i), Shape(shape).subspan(i + 1)}); };
  if (minus_ones == 1) {
    const auto free = static_cast<std::size_t>(std::ranges::find(target, Dim(-1)) - target.begin());
    shape[free] = data.ranked ? remaining_dim(op, data.shape, others(free), !zero_copies) : Dim::unknown();
    return op.reshape(shape);
  }
  // A computed entry may itself be -1. With the others known, the volume gives it either way.
  Dim known = unsure.size() == 1 && data.ranked ? product(others(unsure[0])) : Dim::unknown();
  if (!zero_copies && !proves(at_least(known, 1))) known = Dim::unknown();
  for (const std::uint32_t i : unsure) {
    const Cause cause = op.knowledge().cause_of(Shape(target).subspan(i, 1));
    shape[i] = select(less(target[i], 0), floor_div(product(data.shape), known), shape[i]);
    if (shape[i].is_unknown() || cause) {
      const ValueId id = op.node.outputs[0];
      shape[i] = op.knowledge().symbol_for({id, Quantity::Part::Dim, i}, kNonNegative,
                                           cause ? cause : Cause{id, Reason::TooComplex});
    }
  }
  if (data.ranked) require_same_volume(op, data.shape, shape);
  std::ranges::transform(shape, shape.begin(), simplify);
  op.reshape(shape);
}

void infer_flatten(Op& op) {
  op.output(0).dtype = op.input(0).dtype;
  const std::int64_t given = op.integer("axis", 1);
  if (!op.input(0).ranked) return op.set(0, {given == 0 ? 1 : Dim::unknown(), Dim::unknown()});
  const Shape x = op.shape(0);
  const std::size_t axis = given == std::ssize(x) ? x.size() : op.axis(given, x.size());
  op.reshape(Dims{product(x.first(axis)), product(x.subspan(axis))});
}

void infer_squeeze(Op& op) {
  const Shape x = op.shape(0);
  auto listed = op.list("axes", 1);
  Dims shape;
  if (listed && !listed->empty()) {
    // onnxruntime accepts an axis named twice.
    for (Dim& axis : *listed) {
      if (axis.is_constant()) axis = op.axis(axis.offset(), x.size());
    }
    Dims distinct;
    for (const Dim axis : *listed) push_unique(distinct, axis);
    const auto axes = op.axes(distinct, x.size());
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (contains(axes, i)) {
        op.require(equal(x[i], 1), "axis {} has size {}, not 1", i, x[i]);
      } else {
        shape.push_back(x[i]);
      }
    }
    return op.reshape(shape);
  }
  for (const Dim dim : x) {
    const auto is_one = decide(equal(dim, 1));
    if (!is_one) {
      op.engine().fork_on(equal(dim, 1));
      op.give_up(Reason::RankVaries);
    }
    if (!*is_one) shape.push_back(dim);
  }
  if (listed && op.agreed(x.size(), shape.size(),
                          "an empty list of axes squeezes nothing by the text, and every unit axis in onnxruntime")
                    .is_unknown()) {
    return;
  }
  op.reshape(shape);
}

void infer_unsqueeze(Op& op) {
  const Shape x = op.shape(0);
  const auto listed = op.list("axes", 1);
  if (!listed) op.malformed("it has no axes");
  Dims shape(x.size() + listed->size(), 1);
  if (!as_constants(*listed)) op.set(0, Dims(shape.size(), Dim::unknown()));
  const auto axes = op.axes(*listed, shape.size());
  auto next = x.begin();
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (contains(axes, i)) continue;
    shape[i] = *next;
    ++next;
  }
  op.reshape(shape);
}

void infer_transpose(Op& op) {
  const Shape x = op.shape(0);
  Dims order = op.list("perm", 1).value_or(Dims());
  while (op.integers("perm").empty() && order.size() < x.size()) order.push_back(x.size() - 1 - order.size());
  if (order.size() != x.size()) op.cannot_run(text("perm has {} axes, and the input {}", order.size(), x.size()));
  const auto axes = op.axes(order, x.size());
  Dims shape;
  for (const std::size_t axis : axes) shape.push_back(x[axis]);
  op.set(0, shape);
  op.output(0).extremes = op.input(0).extremes;
  if (!op.input(0).has_values) return;
  const Integers old_strides = strides_of(x);
  Integers strides;
  for (const std::size_t axis : axes) strides.push_back(old_strides[axis]);
  op.set_elements(0, read_strided(op.input(0), shape, strides));
}

void infer_expand(Op& op) {
  const Dims target = op.elements(1);
  for (const Dim dim : target) op.require(at_least(dim, 0), "the target has the dim {}", dim);
  const Dims shape = op.broadcast(op.shape(0), target);
  op.set(0, shape);
  op.output(0).extremes = op.input(0).extremes;
  if (op.input(0).has_values && op.small_output()) op.set_elements(0, broadcast_values(op.input(0), shape));
}

void infer_tile(Op& op) {
  const Shape x = op.shape(0);
  op.set(0, Dims(x.size(), Dim::unknown()));
  const Dims repeats = op.elements(1);
  if (repeats.size() != x.size()) op.cannot_run(text("it has {} repeats for rank {}", repeats.size(), x.size()));
  Dims shape;
  for (std::size_t i = 0; i < x.size(); ++i) {
    op.require_any({at_least(repeats[i], 0), equal(x[i], 0)}, "it repeats {} times", repeats[i]);
    shape.push_back(x[i] * repeats[i]);
  }
  op.set(0, shape);
  op.output(0).extremes = op.input(0).extremes;
  if (!op.input(0).has_values || op.small_output().value_or(0) == 0) return;
  Dims paired;
  Integers strides;
  const Integers old_strides = strides_of(x);
  for (std::size_t i = 0; i < x.size(); ++i) {
    paired.append(Dims{repeats[i], x[i]});
    strides.append(Integers{0, old_strides[i]});
  }
  op.set_elements(0, read_strided(op.input(0), paired, strides));
}

constexpr auto kReshapingOperators = std::to_array<Operator>({
    {"Shape", {}, {kByRule}, infer_shape},
    {"Size", {}, {kByRule}, infer_size},
    {"Reshape", {2, 2}, {kByRule}, infer_reshape, kKeepsOrder | kMovesData | kSizedByOperand, 5},
    {"Flatten", {}, {kByRule}, infer_flatten, kKeepsOrder | kMovesData},
    {"Squeeze", {1, 2}, {like(0)}, infer_squeeze, kKeepsOrder | kMovesData},
    {"Unsqueeze", {1, 2}, {like(0)}, infer_unsqueeze, kKeepsOrder | kMovesData},
    {"Transpose", {}, {like(0)}, infer_transpose, kMovesData},
    {"Expand", {2, 2}, {like(0)}, infer_expand, kMovesData},
    {"Tile", {2, 2}, {like(0)}, infer_tile, kMovesData | kSizedByOperand, 6},
});

constexpr auto kReshapingSignatures = std::to_array<SignatureText>({
    {"Expand", "8: input: T, shape: int64 -> output: T; T = basic; 13: T += bfloat16;"},
    {"Flatten", R"(
       7: input: T -> output: T; T = floats; with axis?: int >= 0;
       9: T = basic;
      11: with axis?: int;
      13: T += bfloat16;
      21: T += float8s int4s;
      23: T += float4e2m1;
      24: T += float8e8m0;
      25: T += int2s;)"},
    {"Reshape", R"(
       7: data: T, shape: int64 -> reshaped: T; T = basic;
      13: T += bfloat16;
      14: with allowzero?: int;
      19: T += float8s;
      21: T += int4s;
      23: T += float4e2m1;
      24: T += float8e8m0;
      25: T += int2s;)"},
    {"Shape", R"(
       7: data: T -> shape: T1; T = basic; T1 = int64;
      13: T += bfloat16;
      15: with end?: int, start?: int;
      19: T += float8s;
      21: T += int4s;
      23: T += float4e2m1;
      24: T += float8e8m0;
      25: T += int2s;)"},
    {"Size", R"(
       7: data: T -> size: T1; T = basic; T1 = int64;
      13: T += bfloat16;
      19: T += float8s;
      21: T += int4s;
      23: T += float4e2m1;
      24: T += float8e8m0;
      25: T += int2s;)"},
    {"Squeeze", R"(
       7: data: T -> squeezed: T; T = basic; with axes?: ints;
      13: data: T, axes?: int64 -> squeezed: T; T += bfloat16; without axes;
      21: T += float8s int4s;
      23: T += float4e2m1;
      24: T += float8e8m0;
      25: T += int2s;)"},
    {"Tile", "7: input: T, repeats: T1 -> output: T; T = basic; T1 = int64; 13: T += bfloat16;"},
    {"Transpose", R"(
       7: data: T -> transposed: T; T = basic; with perm?: ints >= 0;
      13: T += bfloat16;
      21: T += float8s int4s;
      23: T += float4e2m1;
      24: T += float8e8m0;
      25: T += int2s;)"},
    {"Unsqueeze", R"(
       7: data: T -> expanded: T; T = basic; with axes: ints;
      13: data: T, axes: int64 -> expanded: T; T += bfloat16; without axes;
      21: T += float8s int4s;
      23: T += float4e2m1;
      24: T += float8e8m0;
      25: T += int2s;)"},
});

}  // namespace

Family reshaping_family() { return {"", kReshapingOperators, kReshapingSignatures}; }

}  // namespace slicewise::rules
