// Constant arithmetic that other nodes' constants can do for free.
#include "rewrite/engine/pattern.h"
#include "rewrite/fuse/affine.h"
#include "rewrite/fuse/fusions.h"

namespace slicewise::rewrite {
namespace {

constexpr std::string_view kNotAffine = "it is no moderate constant scale or shift of a float32 or float64 tensor";

bool make_edits(const Edits& edits) {
  for (const auto& edit : edits) edit();
  return true;
}

// The other operand of the product that reads this value, perhaps transposed.
std::optional<ValueId> other_factor(Rewriter& rw, ValueId id) {
  const Node* reader = rw.only_reader(id);
  if (reader != nullptr && reader->is("Transpose")) {
    id = reader->output(0);
    reader = rw.only_reader(id);
  }
  if (reader == nullptr || !reader->is("MatMul") || !rw.is_editable(*reader)) return std::nullopt;
  const ValueId other = rw.input(*reader, rw.input(*reader, 0) == id ? 1 : 0);
  return rw.is_visited(other) ? std::optional(other) : std::nullopt;
}

}  // namespace

// Conv(x, w)*s + t -> Conv(x, w*s, t), also across views, and for every node that has constants to take it.
bool fold_into_producer(Rewriter& rw, const Node& node) {
  const auto own = read_affine(rw, node);
  if (!own) return rw.decline(kNotAffine);
  if (own->affine.is_identity()) {
    // Adding 0 turns -0 into 0, which a division would show. The sign of a layer's zero is already the runtime's
    // choice.
    const Node* source = rw.producer(own->data);
    if (source == nullptr || !has_trait(*source, kSumsProducts)) return rw.decline("it may change the sign of a zero");
    return rw.replace(node, own->data, Gain::Some);
  }
  Edits edits;
  if (plan_upstream(rw, own->data, own->affine, edits))
    return rw.replace_by_changed(node, own->data) && make_edits(edits);
  // A MatMul takes the scale, and leaves a plain Add.
  if (node.is("BatchNormalization") && !own->affine.scale.is_all(1) &&
      plan_upstream(rw, own->data, {own->affine.scale, 0}, edits)) {
    const ValueId shift = emit_factor(rw, own->affine.shift, rw.knowledge[own->data].dtype);
    return rw.replace(node, rw.emit("Add", {own->data, shift}), Gain::NoLoss) && make_edits(edits);
  }
  return rw.decline("no constant upstream can take it, or another node reads a value on the way");
}

// MatMul(x*s + t, w) -> MatMul(x, s*w) + MatMul(t, w)
bool fold_into_readers(Rewriter& rw, const Node& node) {
  const auto own = read_affine(rw, node);
  if (!own) return rw.decline(kNotAffine);
  Edits edits;
  if (!plan_downstream(rw, node.output(0), own->affine, edits))
    return rw.decline("not every reader is a layer that can take it");
  return rw.replace(node, own->data, Gain::Some) && make_edits(edits);
}

// MatMul(q*s, k) -> MatMul(q, k*s), if the constants behind k can take the scale.
bool fold_into_other_factor(Rewriter& rw, const Node& node) {
  const auto own = read_affine(rw, node);
  if (!own || !own->affine.scale.is_scalar() || !own->affine.shift.is_all(0)) return rw.decline("it is no plain scale");
  const auto other = other_factor(rw, node.output(0));
  Edits edits;
  if (!other || !plan_upstream(rw, *other, {own->affine.scale.values[0], 0}, edits))
    return rw.decline("it scales no product whose other factor can take the scale");
  return rw.replace(node, own->data, Gain::Some) && make_edits(edits);
}

// x*s + t -> BatchNormalization(x), which passes over the data once.
bool fuse_channel_affine(Rewriter& rw, const Node& node) {
  const auto outer = read_affine(rw, node);
  const Node* before = outer && rw.has_one_reader(outer->data) ? rw.editable_producer(outer->data) : nullptr;
  const auto inner = before != nullptr ? read_affine(rw, *before) : std::nullopt;
  if (!inner) return rw.decline("it does not follow another constant scale or shift");
  const Shape shape = shape_of(rw, inner->data);
  // The kernel works on one channel's plane at a time.
  if (shape.size() < 4 || rw.knowledge[inner->data].dtype != DType::Float) return rw.decline("it is no float32 image");
  auto scale = inner->affine.scale.along(shape, 1);
  auto shift = inner->affine.shift.along(shape, 1);
  const auto outer_scale = outer->affine.scale.along(shape, 1);
  const auto outer_shift = outer->affine.shift.along(shape, 1);
  constexpr std::int64_t kShortestRow = 4;
  if (!scale || !shift || !outer_scale || !outer_shift || proves(less(shape.back(), kShortestRow)))
    return rw.decline("its constants vary along more than the channels, or its rows are short");
  for (std::size_t i = 0; i < scale->size(); ++i) {
    (*scale)[i] *= (*outer_scale)[i];
    (*shift)[i] = (*shift)[i] * (*outer_scale)[i] + (*outer_shift)[i];
  }
  const auto vector = [&](std::vector<double> values) { return emit_vector(rw, std::move(values), DType::Float); };
  // Some runtimes want an epsilon above 0. Beside a variance of 1, this one rounds away.
  constexpr float kVanishingEpsilon = 1e-12F;
  const std::size_t channels = scale->size();
  const ValueId result = rw.emit("BatchNormalization",
                                 {inner->data, vector(*scale), vector(*shift), vector(std::vector(channels, 0.0)),
                                  vector(std::vector(channels, 1.0))},
                                 {float_attribute("epsilon", kVanishingEpsilon)});
  return rw.replace(node, result, Gain::Some);
}

// x*(1/y) -> x/y
bool fuse_division(Rewriter& rw, const Node& node) {
  Capture x, y, one;
  if (!match(rw, node, x * op("Reciprocal", y)) && !match(rw, node, x * (Pattern(1).as(one) / y)))
    return rw.decline("it does not multiply by a reciprocal");
  if (!is_wide_float(rw.knowledge[y].dtype) || (one != kAbsent && shape_of(rw, one).size() > shape_of(rw, y).size()))
    return rw.decline("the reciprocal is no float32 or float64, or it raises the rank");
  return rw.replace(node, rw.emit("Div", {x, y}), Gain::Some);
}

// Concat(-a, b)*c + d -> Concat(a, b)*c' + d, as in a rotary embedding with constant tables.
bool fold_signs(Rewriter& rw, const Node& node) {
  Capture joined, table, addend;
  const Node* concat = nullptr;
  if (!match(rw, node, op("Concat").as(joined).as(concat) * constant(table) + addend))
    return rw.decline("it adds no product of a Concat and a constant");
  const Shape shape = shape_of(rw, joined);
  const std::size_t axis = rw.op(*concat).axis(rw.op(*concat).integer("axis"), shape.size());
  std::vector<double> signs;
  SmallVector<ValueId> parts;
  for (const ValueId operand : concat->inputs) {
    const ValueId id = rw.uses.resolve(operand);
    const Node* negation = rw.has_one_reader(id) ? rw.producer(id, "Neg") : nullptr;
    const auto length = shape_of(rw, id)[axis].constant();
    if (!length || *length > kMaxSize / 2) return rw.decline("the Concat's operands have no fixed length");
    parts.push_back(negation != nullptr ? rw.input(*negation, 0) : id);
    const Literal& stored = *rw.weights(table);
    if (*length > stored.count()) return rw.decline("the constant is the same for all the operands");
    signs.resize(signs.size() + static_cast<std::size_t>(*length), negation != nullptr ? -1 : 1);
  }
  const auto factor = contains(signs, -1) ? read_factor(rw, table) : std::nullopt;
  const DType dtype = rw.knowledge[table].dtype;
  const auto flipped = factor && !signs.empty() && factor->fits(shape) && is_wide_float(dtype)
                           ? combine(*factor, Factor::on_axis(signs, axis, shape.size()), std::multiplies())
                           : std::nullopt;
  if (!flipped) return rw.decline("no operand is negated, or the constant would grow");
  const ValueId plain = rw.emit("Concat", parts, concat->attributes);
  const ValueId product = rw.emit("Mul", {plain, emit_factor(rw, *flipped, dtype)});
  return rw.replace(node, rw.emit("Add", {addend, product}), Gain::Some);
}

}  // namespace slicewise::rewrite
