#include "rewrite/fuse/attention_mask.h"

#include <cmath>

#include "rewrite/fuse/factor.h"
#include "rewrite/fuse/fusions.h"

namespace slicewise::rewrite {
namespace {

constexpr double kLowestFloat = std::numeric_limits<float>::lowest();
// Takes the lowest float one step up, and changes any other by no more than rounding does.
constexpr double kOneStepLess = 1 - 0x1p-24;
// A score vanishes beside a fill this low, so adding it is as good as putting it there.
constexpr double kAbsorbingFill = -1e30;
constexpr int kDeepestMask = 12;

// Bounds on the elements of a mask.
struct Reach {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
  bool has_lowest = true;  ///< Whether one may be the lowest float itself.

  static Reach of(double least, double greatest) {
    return {least, greatest, least <= kLowestFloat && kLowestFloat <= greatest};
  }
  static Reach of(double value) { return of(value, value); }
  Reach either(const Reach& other) const {
    return {std::min(low, other.low), std::max(high, other.high), has_lowest || other.has_lowest};
  }
  Reach plus(const Reach& other) const { return of(low + other.low, high + other.high); }
  bool has_minus_infinity() const { return !(low >= kLowestFloat); }
};

Reach reach_of(Rewriter& rw, ValueId id, int depth = 0) {
  if (const auto constant = read_factor(rw, id)) {
    Reach reach = Reach::of(constant->values[0]);
    for (const double value : constant->values) reach = reach.either(Reach::of(value));
    return reach;
  }
  const Node* node = depth < kDeepestMask ? rw.producer(id) : nullptr;
  if (node == nullptr) return {};
  const auto operand = [&](std::size_t i) { return reach_of(rw, rw.input(*node, i), depth + 1); };
  const DType from = rw.knowledge[rw.input(*node, 0)].dtype;
  if (node->is("Cast") && is_integer(from))
    return Reach::of(static_cast<double>(range_of(from).low), 2 * static_cast<double>(range_of(from).high) - 1);
  if (node->is("Where")) return operand(1).either(operand(2));
  if (has_trait(*node, kMovesData) && !node->is("Concat")) return operand(0);
  if (node->is("Add")) return operand(0).plus(operand(1));
  if (!node->is("Sub") && !node->is("Mul")) return {};
  const Reach a = operand(0);
  const Reach b = operand(1);
  if (node->is("Sub")) return a.plus(Reach::of(-b.high, -b.low));
  if (!std::isfinite(a.low + a.high + b.low + b.high)) return {};
  const auto [least, greatest] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return Reach::of(least, greatest);
}

// The mask with the lowest float one step higher. Where it only chooses between numbers, that takes no further node.
ValueId emit_lifted(Rewriter& rw, ValueId mask) {
  const auto lifted = [&](ValueId id) { return rw.emit("Mul", {id, emit_factor(rw, kOneStepLess, DType::Float)}); };
  const Node* where = rw.producer(mask, "Where");
  const auto is_number = [&](std::size_t i) { return read_number(rw, rw.input(*where, i)).has_value(); };
  if (where == nullptr || !is_number(1) || !is_number(2)) return lifted(mask);
  return rw.emit("Where", {rw.input(*where, 0), lifted(rw.input(*where, 1)), lifted(rw.input(*where, 2))});
}

// The mask's last two dims must be the scores' own; the others may be 1.
std::optional<ValueId> emit_full_rows(Rewriter& rw, ValueId mask, std::span<const Shape> parts, Shape scores) {
  Dims target(scores.last(2));
  bool is_full = true;
  for (std::size_t from_end = 1; from_end <= 2; ++from_end) {
    const auto has_it = [&](Shape part) {
      return part.size() >= from_end && proves_equal(part.last(from_end)[0], scores.last(from_end)[0]);
    };
    if (std::ranges::any_of(parts, has_it)) {
      target[2 - from_end] = 1;
    } else {
      is_full = false;
    }
  }
  if (is_full) return mask;
  const auto sizes = build_sizes(rw, target);
  return sizes ? std::optional(rw.emit("Expand", {mask, *sizes})) : std::nullopt;
}

}  // namespace

std::optional<ValueId> emit_attention_mask(Rewriter& rw, std::span<const Masking> steps, Shape scores,
                                           bool zeroes_nan) {
  const auto number = [&](double value) { return emit_factor(rw, value, DType::Float); };
  ValueId mask = kAbsent;
  Reach reach = Reach::of(0);
  SmallVector<Shape, 2> shapes;
  for (const Masking& step : steps) {
    shapes.push_back(shape_of(rw, step.bias != kAbsent ? step.bias : step.condition));
    if (step.bias != kAbsent) {
      reach = mask == kAbsent ? reach_of(rw, step.bias) : reach.plus(reach_of(rw, step.bias));
      mask = mask == kAbsent ? step.bias : rw.emit("Add", {mask, step.bias});
      continue;
    }
    if (!(step.fill <= kAbsorbingFill)) return std::nullopt;
    const double lifted = step.fill == kLowestFloat ? kLowestFloat * kOneStepLess : step.fill;
    const ValueId kept = mask != kAbsent ? mask : number(0);
    const ValueId fill = number(lifted);
    mask = rw.emit("Where", {step.condition, step.keeps ? kept : fill, step.keeps ? fill : kept});
    reach = reach.either(Reach::of(lifted));
  }
  if (reach.has_lowest) mask = emit_lifted(rw, mask);
  if (reach.has_minus_infinity() && !zeroes_nan) {
    if (std::ranges::all_of(shapes, &Shape::empty)) return std::nullopt;
    // Zero times a row's maximum is NaN just where Softmax would give NaN.
    const ValueId maxima = rw.emit("ReduceMax", {mask, rw.constant(Dims{-1})});
    mask = rw.emit("Add", {mask, rw.emit("Mul", {maxima, number(0)})});
  }
  return emit_full_rows(rw, mask, shapes, scores);
}

}  // namespace slicewise::rewrite
