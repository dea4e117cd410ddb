// Attention: first its core, and then the repeats, the cache and the views around it.
#include <cmath>

#include "rewrite/engine/pattern.h"
#include "rewrite/fuse/attention_mask.h"
#include "rewrite/fuse/factor.h"
#include "rewrite/fuse/fusions.h"

namespace slicewise::rewrite {
namespace {

// Tensors by head are [batch, heads, length, size].
constexpr std::size_t kRank = 4;
constexpr std::size_t kHeads = 1;
constexpr std::size_t kLength = 2;
constexpr std::size_t kSize = 3;
constexpr std::size_t kMask = 3;
constexpr std::size_t kMostMaskings = 3;
const Integers kSwapHeadsAndLength{0, 2, 1, 3};

struct Scores {
  ValueId queries = kAbsent;
  ValueId transposed_keys = kAbsent;
  double scale = 1;
  SmallVector<Masking, 2> maskings;
  SmallVector<const Node*> nodes;
};

// Takes the constant scalars off a value that nothing else reads.
ValueId without_scales(Rewriter& rw, ValueId id, double& scale) {
  while (rw.has_one_reader(id)) {
    Capture x, number;
    const bool multiplies = match(rw, id, x * constant(number));
    if (!multiplies && !match(rw, id, x / constant(number))) break;
    const auto value = read_number(rw, number);
    if (!value || shape_of(rw, x).size() != shape_of(rw, id).size()) break;
    scale = multiplies ? scale * *value : scale / *value;
    id = x;
  }
  return id;
}

// From the Softmax's input back to the product of the queries and keys.
bool read_scores(Rewriter& rw, ValueId id, Scores& scores, std::size_t depth = 0) {
  const Node* node = rw.has_one_reader(id) ? rw.editable_producer(id) : nullptr;
  if (node == nullptr || depth > kMostMaskings) return false;
  double scale = 1;
  const ValueId plain = without_scales(rw, id, scale);
  if (const Node* product = rw.has_one_reader(plain) ? rw.producer(plain, "MatMul") : nullptr) {
    scores.queries = without_scales(rw, rw.input(*product, 0), scale);
    scores.transposed_keys = without_scales(rw, rw.input(*product, 1), scale);
    scores.scale = scale;
    scores.nodes.push_back(product);
    return true;
  }
  for (const std::size_t side : {0U, 1U}) {
    Masking step;
    if (node->is("Add")) {
      step.bias = rw.input(*node, 1 - side);
    } else if (const auto fill = node->is("Where") ? read_number(rw, rw.input(*node, 2 - side)) : std::nullopt) {
      step = {.condition = rw.input(*node, 0), .keeps = side == 0, .fill = *fill};
    } else {
      continue;
    }
    const ValueId inner = rw.input(*node, node->is("Add") ? side : side + 1);
    if (!read_scores(rw, inner, scores, depth + 1)) continue;
    scores.maskings.push_back(step);
    scores.nodes.push_back(node);
    return true;
  }
  return false;
}

bool is_never_empty(Shape shape) {
  return std::ranges::all_of(shape, [](Dim dim) { return proves(at_least(dim, 1)); });
}

// What each key or value head is repeated from, to serve a group of query heads.
ValueId before_repeat(Rewriter& rw, ValueId id) {
  Capture source, indices, repeated, widened;
  const Node* gather = nullptr;
  const Shape shape = shape_of(rw, id);
  const auto has_other_dims = [&](Shape from) {
    return from.size() == kRank && proves_equal(from[0], shape[0]) && same_shape(from.last(2), shape.last(2)) &&
           from[kHeads].constant() > 0 && shape[kHeads].is_constant();
  };
  if (match(rw, id, op("Gather", source, constant(indices)).as(gather))) {
    const Shape from = shape_of(rw, source);
    const Tensor picked = rw.tensor(indices);
    if (rw.op(*gather).integer("axis", 0) != kHeads || !has_other_dims(from) || !picked.has_integers()) return id;
    const std::int64_t group = shape[kHeads].offset() / from[kHeads].offset();
    if (group * from[kHeads] != shape[kHeads] || group == 0) return id;
    for (std::int64_t head = 0; head < shape[kHeads].offset(); ++head) {
      if (picked.values[static_cast<std::size_t>(head)] != head / group) return id;
    }
    return source;
  }
  if (!match(rw, id, op("Reshape", op("Expand", widened).as(repeated)))) return id;
  const Node* view = rw.producer(widened);
  if (view == nullptr || !has_trait(*view, kKeepsOrder)) return id;
  const Shape from = shape_of(rw, rw.input(*view, 0));
  if (!has_other_dims(from)) return id;
  const Dim group = floor_div(shape[kHeads], from[kHeads]);
  const bool repeats =
      same_shape(shape_of(rw, widened), Dims{from[0], from[kHeads], 1, from[kLength], from[kSize]}) &&
      same_shape(shape_of(rw, repeated), Dims{from[0], from[kHeads], group, from[kLength], from[kSize]});
  return repeats && group * from[kHeads] == shape[kHeads] ? rw.input(*view, 0) : id;
}

bool is_plain_attention(Rewriter& rw, const Node& node) {
  const auto is_scale = [](const Attribute& attribute) { return attribute.name == "scale"; };
  return shape_of(rw, rw.input(node, 0)).size() == kRank && std::ranges::all_of(node.attributes, is_scale) &&
         node.inputs.size() <= kMask + 3 && node.outputs.size() <= 3;
}

SmallVector<ValueId> inputs_of(Rewriter& rw, const Node& node) {
  SmallVector<ValueId> inputs;
  for (const ValueId id : node.inputs) inputs.push_back(rw.uses.resolve(id));
  return inputs;
}

SmallVector<ValueId> emit_attention(Rewriter& rw, std::span<const ValueId> inputs,
                                    std::span<const Attribute> attributes, std::size_t output_count) {
  SmallVector<ValueId> outputs{rw.emit("Attention", inputs, attributes)};
  while (outputs.size() < output_count) outputs.push_back(rw.add_output());
  return outputs;
}

// Drafts a tensor by head as [batch, length, heads*size], from what it was made of where that is possible.
class HeadMerger {
 public:
  explicit HeadMerger(Rewriter& rewriter) : rw_(rewriter) {}

  ValueId merge(ValueId id) {
    const Shape shape = shape_of(rw_, id);
    const Dims merged{shape[0], shape[kLength], shape[kHeads] * shape[kSize]};
    const Node* node = rw_.producer(id);
    if (node != nullptr && node->is("RotaryEmbedding") && rw_.has_one_reader(id)) return merge_rotary(*node, shape);
    if (node != nullptr && node->is("Split") && rw_.op(*node).integer("axis", 0) == kHeads)
      return merge_piece(*node, id);
    if (const auto packed = node != nullptr && node->is("Split") ? packed_source(*node, shape) : std::nullopt)
      return merge_packed(*node, *packed, id);
    if (node == nullptr || !node->is("Transpose") || permutation_of(rw_, *node) != kSwapHeadsAndLength)
      return flatten(rw_.emit("Transpose", {id}, {ints_attribute(rw_.model.arena, "perm", kSwapHeadsAndLength)}),
                     merged);
    ValueId source = rw_.input(*node, 0);
    const Node* view = rw_.producer(source);
    if (view != nullptr && has_trait(*view, kKeepsOrder) && rw_.knowledge[rw_.input(*view, 0)].ranked) {
      source = rw_.input(*view, 0);
      // All that such a view can check is that the tensor is not empty, which Attention checks too.
      if (same_shape(shape_of(rw_, source), merged)) rw_.inherit_checks(*view);
    }
    const auto viewed = emit_constant_view(rw_, source, merged);
    if (!viewed) throw Undetermined();
    return *viewed;
  }

 private:
  ValueId flatten(ValueId by_length, Shape merged) {
    return rw_.emit("Reshape", {by_length, rw_.constant(Dims{0, 0, merged.back()})});
  }

  ValueId merge_rotary(const Node& node, Shape shape) {
    SmallVector<ValueId> inputs = inputs_of(rw_, node);
    inputs[0] = merge(inputs[0]);
    SmallVector<Attribute, 3> attributes{int_attribute("num_heads", shape[kHeads].offset())};
    for (const Attribute& attribute : node.attributes) {
      if (attribute.name != "num_heads") attributes.push_back(attribute);
    }
    rw_.inherit_checks(node);
    return rw_.emit("RotaryEmbedding", inputs, attributes);
  }

  // The [batch, length, pieces, heads, size] that a Split takes apart, after a Transpose has put the pieces first.
  std::optional<ValueId> packed_source(const Node& split, Shape piece) {
    Capture packed;
    const Node* transpose = nullptr;
    if (!match(rw_, rw_.input(split, 0), op("Reshape", op("Transpose", packed).as(transpose)))) return std::nullopt;
    const Dims expected{piece[0], piece[kLength], std::ssize(split.outputs), piece[kHeads], piece[kSize]};
    const auto is_like = [&](ValueId other) { return other != kAbsent && same_shape(shape_of(rw_, other), piece); };
    const bool is_packed = rw_.op(split).integer("axis", 0) == 0 && std::ranges::all_of(split.outputs, is_like) &&
                           permutation_of(rw_, *transpose) == Integers{2, 0, 3, 1, 4} &&
                           same_shape(shape_of(rw_, packed), expected);
    return is_packed ? std::optional<ValueId>(packed) : std::nullopt;
  }

  ValueId merge_packed(const Node& split, ValueId packed, ValueId id) {
    if (!pieces_.contains(&split)) {
      const Shape shape = shape_of(rw_, id);
      const Dim width = shape[kHeads] * shape[kSize];
      if (!width.is_constant()) throw Undetermined();
      const ValueId whole = flatten(packed, Dims{width * std::ssize(split.outputs)});
      pieces_[&split] = emit_split(rw_, whole, 2, Integers(split.outputs.size(), width.offset()));
    }
    return drafted_piece(split, id);
  }

  ValueId drafted_piece(const Node& split, ValueId id) const {
    return pieces_.at(&split)[static_cast<std::size_t>(std::ranges::find(split.outputs, id) - split.outputs.begin())];
  }

  ValueId merge_piece(const Node& split, ValueId id) {
    if (!pieces_.contains(&split)) {
      Integers widths;
      for (const ValueId piece : split.outputs) {
        const auto width = product(Dims{shape_of(rw_, piece)[kHeads], shape_of(rw_, piece)[kSize]}).constant();
        if (!width) throw Undetermined();
        widths.push_back(*width);
      }
      const ValueId whole = merge(rw_.input(split, 0));
      pieces_[&split] = emit_split(rw_, whole, 2, widths);
    }
    return drafted_piece(split, id);
  }

  Rewriter& rw_;
  HashMap<const Node*, SmallVector<ValueId>> pieces_;
};

}  // namespace

// Softmax(q@k^T*scale + mask)@v -> Attention(q, k, v, mask)
bool fuse_attention(Rewriter& rw, const Node& node) {
  if (!rw.has_operator("Attention")) return rw.decline("the opset has no Attention");
  Capture logits, weights, values;
  const Node* softmax = nullptr;
  const Pattern spread = op("Softmax", logits).as(softmax).as(weights);
  const bool zeroes_nan = match(rw, node, op("MatMul", op("Where", op("IsNaN", spread), 0, spread), values));
  Scores scores;
  if ((!zeroes_nan && !match(rw, node, op("MatMul", spread, values))) || !read_scores(rw, logits, scores))
    return rw.decline("it does not weigh values by a Softmax of masked scores that nothing else reads");
  const Shape q = shape_of(rw, scores.queries);
  const Shape k = shape_of(rw, scores.transposed_keys);
  const Shape v = shape_of(rw, values);
  if (q.size() != kRank || k.size() != kRank || v.size() != kRank || rw.knowledge[values].dtype != DType::Float)
    return rw.decline("its operands are no float32 [batch, heads, length, size]");
  const Dims shape{q[0], q[kHeads], q[kLength], k[3]};
  const bool is_regular = same_shape(q.first(2), k.first(2)) && same_shape(q.first(2), v.first(2)) &&
                          same_shape(shape, shape_of(rw, logits)) && as_constants(Dims{q[kHeads], q[kSize], v[kSize]});
  if (!is_regular || rw.op(*softmax).axis(rw.op(*softmax).integer("axis", -1), kRank) != kRank - 1)
    return rw.decline("its operands broadcast, or its Softmax is not over the keys");
  if (!is_never_empty(q) || !is_never_empty(v)) return decline_for_empty_operands(rw);
  const auto scale = static_cast<float>(scores.scale);
  if (!std::isnormal(scale) || scale < 0) return rw.decline("its scale is not positive");

  SmallVector<ValueId> inputs{scores.queries, emit_transpose(rw, scores.transposed_keys, {0, 1, 3, 2}), values};
  if (!scores.maskings.empty()) {
    const auto mask = emit_attention_mask(rw, scores.maskings, shape, zeroes_nan);
    if (!mask) return rw.decline("its mask has no exact additive form");
    inputs.push_back(*mask);
  }
  for (const Node* inner : scores.nodes) rw.inherit_checks(*inner);
  rw.inherit_checks(node);
  // The mask's nodes are shared with the other layers.
  return rw.replace(node, rw.emit("Attention", inputs, std::array{float_attribute("scale", scale)}), Gain::Any);
}

// Attention repeats its key and value heads by itself.
bool fuse_grouped_heads(Rewriter& rw, const Node& node) {
  if (!is_plain_attention(rw, node) || node.outputs.size() > 1) return rw.decline("it is no plain Attention by head");
  SmallVector<ValueId> inputs(node.inputs);
  // With fewer key heads it would accept more counts of query heads.
  if (!shape_of(rw, inputs[0])[kHeads].is_constant()) return rw.decline("its heads have no fixed count");
  inputs[1] = before_repeat(rw, inputs[1]);
  inputs[2] = before_repeat(rw, inputs[2]);
  if (inputs[1] == node.input(1) || shape_of(rw, inputs[1])[kHeads] != shape_of(rw, inputs[2])[kHeads])
    return rw.decline("its keys and values are not repeated alike");
  return rw.replace(node, rw.emit("Attention", inputs, node.attributes), Gain::Some);
}

// Attention joins the past with the new keys and values by itself, and gives the result.
bool fuse_cache(Rewriter& rw, const Node& node) {
  if (!is_plain_attention(rw, node) || node.inputs.size() > kMask + 1 || node.outputs.size() > 1)
    return rw.decline("it is no plain Attention without a past");
  SmallVector<ValueId> inputs(node.inputs);
  inputs.resize(kMask + 1, kAbsent);
  SmallVector<const Node*> replaced{&node};
  for (const std::size_t i : {1U, 2U}) {
    const ValueId present = node.input(i);
    const Node* concat = rw.editable_producer(present);
    // Another reader, such as one that sizes the mask, may have to come first.
    const bool is_free = rw.uses.count(present) == 1U + std::size_t{rw.uses.is_output(present)};
    if (concat == nullptr || !concat->is("Concat") || concat->inputs.size() != 2 || !is_free ||
        rw.op(*concat).axis(rw.op(*concat).integer("axis"), kRank) != kLength)
      return rw.decline("its keys and values are no Concats that only it reads");
    const Shape past = shape_of(rw, rw.input(*concat, 0));
    const Shape fresh = shape_of(rw, rw.input(*concat, 1));
    if (past.size() != kRank || !is_never_empty(fresh) || !same_shape(past.first(2), fresh.first(2)) ||
        !proves_equal(past[kSize], fresh[kSize]))
      return rw.decline("the new keys or values may be empty, or unlike the past");
    inputs[i] = rw.input(*concat, 1);
    inputs.push_back(rw.input(*concat, 0));
    replaced.push_back(concat);
  }
  if (!proves_equal(shape_of(rw, inputs[1])[kLength], shape_of(rw, inputs[2])[kLength]))
    return rw.decline("its keys and values may have pasts of different lengths");
  return rw.replace(replaced, emit_attention(rw, inputs, node.attributes, replaced.size()), Gain::Some);
}

// Attention splits [batch, length, heads*size] into heads and joins them again by itself.
bool fuse_head_views(Rewriter& rw, const Node& node) {
  const Node* attention = rw.producer(node.input(0), "Attention");
  if (attention == nullptr || !is_plain_attention(rw, *attention) || !rw.has_one_reader(node.input(0)) ||
      attention->output(0) != node.input(0) || permutation_of(rw, node) != kSwapHeadsAndLength)
    return rw.decline("it does not bring an Attention's heads together");
  const Shape by_head = shape_of(rw, node.input(0));
  SmallVector<ValueId> inputs = inputs_of(rw, *attention);
  SmallVector<Attribute, 3> attributes(attention->attributes);
  const auto heads = as_constants(
      Dims{by_head[kHeads], by_head[kSize], shape_of(rw, inputs[1])[kHeads], shape_of(rw, inputs[1])[kSize]});
  if (!heads) return rw.decline("its heads have no fixed count or size");
  attributes.push_back(int_attribute("q_num_heads", (*heads)[0]));
  attributes.push_back(int_attribute("kv_num_heads", (*heads)[2]));
  HeadMerger merger(rw);
  for (std::size_t i = 0; i < kMask; ++i) inputs[i] = merger.merge(inputs[i]);
  SmallVector<ValueId> results = emit_attention(rw, inputs, attributes, attention->outputs.size());
  // The view that follows takes this one back.
  results[0] = rw.emit("Reshape", {results[0], rw.constant(Dims{0, 0, by_head[kHeads], by_head[kSize]})});
  results.insert(results.begin() + 1, kAbsent);
  rw.inherit_checks(*attention);
  return rw.replace(std::array{&node, attention}, results, Gain::NoLoss);
}

}  // namespace slicewise::rewrite
