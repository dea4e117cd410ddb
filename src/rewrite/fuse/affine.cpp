#include "rewrite/fuse/affine.h"

#include <cmath>

#include "ops/families/slicing.h"
#include "rewrite/fuse/fusions.h"

namespace slicewise::rewrite {
namespace {

// Past these, constants are there to overflow or to absorb, as masks and rounding tricks are, and must not move.
constexpr double kLargestScale = 0x1p20;
constexpr double kLargestShift = 1024;
// A scale seldom lies further from the weights that could take it.
constexpr int kLongestPath = 12;
constexpr double kDefaultEpsilon = 1e-5F;

bool is_moderate(const Affine& affine) {
  return affine.scale.is_within(kLargestScale) && affine.shift.is_within(kLargestShift);
}

Factor negated(const Factor& factor) { return *combine(factor, -1, std::multiplies()); }

std::optional<Affine> read_batch_normalization(Rewriter& rw, const Node& node) {
  const Op op = rw.op(node);
  const std::size_t rank = op.shape(0).size();
  if (node.outputs.size() > 1 || op.flag("training_mode") || !op.flag("spatial", true) || rank < 2) return std::nullopt;
  const auto gain = read_factor(rw, rw.input(node, 1));
  const auto bias = read_factor(rw, rw.input(node, 2));
  const auto mean = read_factor(rw, rw.input(node, 3));
  const auto variance = read_factor(rw, rw.input(node, 4));
  if (!gain || !bias || !mean || !variance) return std::nullopt;
  const std::size_t channels = gain->values.size();
  if (bias->values.size() != channels || mean->values.size() != channels || variance->values.size() != channels)
    return std::nullopt;
  const Attribute* stated = op.attribute("epsilon", AttributeType::Float);
  const double epsilon = stated != nullptr ? stated->number : kDefaultEpsilon;
  std::vector<double> scale;
  std::vector<double> shift;
  for (std::size_t i = 0; i < channels; ++i) {
    scale.push_back(gain->values[i] / std::sqrt(variance->values[i] + epsilon));
    shift.push_back(bias->values[i] - mean->values[i] * scale[i]);
  }
  return Affine{Factor::on_axis(scale, 1, rank), Factor::on_axis(shift, 1, rank)};
}

// No weights could take one in, and reading it for each rewrite would be slow.
bool is_large_table(const Literal& constant) {
  constexpr std::int64_t kLargestTable = 4096;
  return constant.count() > kLargestTable && !contains(constant.dims, constant.count());
}

std::optional<AffineNode> read_arithmetic(Rewriter& rw, const Node& node) {
  const bool constant_is_first = rw.weights(rw.input(node, 1)) == nullptr;
  const ValueId data = rw.input(node, constant_is_first ? 1 : 0);
  const ValueId operand = rw.input(node, constant_is_first ? 0 : 1);
  if (rw.weights(operand) == nullptr || is_large_table(*rw.weights(operand))) return std::nullopt;
  const auto constant = read_factor(rw, operand);
  if (!constant) return std::nullopt;
  if (node.is("Add")) return AffineNode{data, {1, *constant}};
  if (node.is("Mul")) return AffineNode{data, {*constant, 0}};
  if (node.is("Sub"))
    return AffineNode{data, constant_is_first ? Affine{-1, *constant} : Affine{1, negated(*constant)}};
  if (constant_is_first) return std::nullopt;
  return AffineNode{data, {*combine(1, *constant, std::divides()), 0}};
}

template <class Move>
std::optional<Affine> move_both(const Affine& affine, const Move& move) {
  const auto scale = move(affine.scale);
  const auto shift = scale ? move(affine.shift) : std::nullopt;
  return shift ? std::optional(Affine{*scale, *shift}) : std::nullopt;
}

std::optional<Affine> reshaped(const Affine& affine, Shape from, Shape to) {
  return move_both(affine, [&](const Factor& factor) { return factor.reshaped(from, to); });
}

std::optional<Affine> moved(const Affine& affine, const Integers& targets) {
  return move_both(affine, [&](const Factor& factor) { return factor.moved(targets); });
}

// Walks from a value towards the nodes that compute it.
class Upstream {
 public:
  Upstream(Rewriter& rewriter, Edits& edits) : rw_(rewriter), edits_(edits) {}

  bool plan(ValueId id, const Affine& affine, int depth = 0) {
    if (affine.is_identity()) return true;
    const Node* node = rw_.editable_producer(id);
    if (node == nullptr || depth == kLongestPath || !rw_.has_one_reader(id) || !rw_.knowledge[id].ranked) return false;
    // Each edit starts from the constants as they are, so no node may get two.
    if (contains(passed_, node)) return false;
    const std::size_t planned = edits_.size();
    const std::size_t passed = passed_.size();
    passed_.push_back(node);
    if (plan_node(*node, id, affine, depth + 1)) return true;
    edits_.resize(planned);
    passed_.resize(passed);
    return false;
  }

 private:
  bool plan_node(const Node& node, ValueId id, const Affine& affine, int depth) {
    const Shape shape = shape_of(rw_, id);
    if (const auto layer = Layer::of(rw_, node)) return plan_layer(*layer, shape, affine);
    if (node.is("Split")) return plan_piece(node, id, affine, depth);
    if (id != node.output(0)) return false;
    const bool has_group_gains = node.is("GroupNormalization") && rw_.opset() >= kGainsByChannelOpset;
    if (node.is("BatchNormalization") || node.is("InstanceNormalization") || has_group_gains)
      return plan_norm(node, shape, 1, affine);
    if (node.is("LayerNormalization") || node.is("RMSNormalization"))
      return plan_norm(node, shape, shape.size() - 1, affine);
    if (node.is("Gather")) return plan_table(node, shape, affine);
    if (const auto own = read_affine(rw_, node)) return plan_constant(node, *own, affine, depth);
    const ValueId data = rw_.input(node, 0);
    if (node.is("Transpose")) return plan_if(data, moved(affine, permutation_of(rw_, node)), depth);
    if (has_trait(node, kKeepsOrder) && rw_.knowledge[data].ranked)
      return plan_if(data, reshaped(affine, shape, shape_of(rw_, data)), depth);
    return affine.shift.is_all(0) && plan_scale(node, shape, affine, depth);
  }

  bool plan_if(ValueId id, const std::optional<Affine>& affine, int depth) {
    return affine && plan(id, *affine, depth);
  }

  // Nodes that a scale passes, and a shift does not.
  bool plan_scale(const Node& node, Shape shape, const Affine& affine, int depth) {
    const auto passes_to = [&](ValueId operand) {
      const Tensor tensor = rw_.tensor(rw_.uses.resolve(operand));
      return tensor.ranked && affine.scale.fits(tensor.shape) && plan(rw_.uses.resolve(operand), affine, depth);
    };
    const bool is_scalar = affine.scale.is_scalar();
    if (node.is("Mul") || (node.is("MatMul") && is_scalar)) return std::ranges::any_of(node.inputs, passes_to);
    if (node.is("Add") || node.is("Sub")) return std::ranges::all_of(node.inputs, passes_to);
    const bool is_positive = std::ranges::min(affine.scale.values) > 0;
    if (node.is("Relu") || node.is("LeakyRelu")) return is_positive && passes_to(node.input(0));
    const bool is_by_channel = shape.size() > 2 && affine.scale.along(shape, 1);
    if (node.is("MaxPool")) return is_positive && is_by_channel && passes_to(node.input(0));
    if (node.is("AveragePool") || node.is("GlobalAveragePool")) return is_by_channel && passes_to(node.input(0));
    return (node.is("Div") || node.is("Slice")) && is_scalar && passes_to(node.input(0));
  }

  bool plan_layer(const Layer& layer, Shape shape, const Affine& affine) {
    if (shape.empty()) return false;
    const auto scale = affine.scale.along(shape, layer.channel_axis(shape.size()));
    const auto shift = affine.shift.along(shape, layer.channel_axis(shape.size()));
    return scale && shift && layer.plan_output(*scale, *shift, edits_);
  }

  bool plan_norm(const Node& node, Shape shape, std::size_t axis, const Affine& affine) {
    const bool has_bias = rw_.input(node, 2) != kAbsent || !affine.shift.is_all(0);
    if (shape.size() <= axis || (has_bias && node.is("RMSNormalization"))) return false;
    const auto scale = affine.scale.along(shape, axis);
    const auto shift = affine.shift.along(shape, axis);
    auto gain = read_factor(rw_, rw_.input(node, 1));
    if (!scale || !shift || !gain || gain->dims != Integers{std::ssize(*scale)}) return false;
    auto bias = rw_.input(node, 2) != kAbsent ? read_factor(rw_, rw_.input(node, 2))
                                              : Factor(gain->dims, std::vector<double>(scale->size()));
    if (!bias || bias->dims != gain->dims) return false;
    for (std::size_t i = 0; i < scale->size(); ++i) {
      gain->values[i] *= (*scale)[i];
      bias->values[i] = bias->values[i] * (*scale)[i] + (*shift)[i];
    }
    return set_constant(node, 1, gain) && (!has_bias || set_constant(node, 2, bias, rw_.input(node, 1)));
  }

  // An embedding.
  bool plan_table(const Node& node, Shape shape, const Affine& affine) {
    const ValueId id = rw_.input(node, 0);
    auto table = rw_.uses.count(id) == 1 && rw_.op(node).integer("axis", 0) == 0 ? read_factor(rw_, id) : std::nullopt;
    if (!table || table->dims.size() != 2) return false;
    const auto scale = affine.scale.along(shape, shape.size() - 1);
    const auto shift = affine.shift.along(shape, shape.size() - 1);
    if (!scale || !shift) return false;
    table = combine(*table, Factor::on_axis(*scale, 0, 1), std::multiplies());
    return set_constant(node, 0, combine(*table, Factor::on_axis(*shift, 0, 1), std::plus()));
  }

  // One piece of a Split is scaled by scaling that part of the whole.
  bool plan_piece(const Node& split, ValueId id, const Affine& affine, int depth) {
    Op op = rw_.op(split);
    const auto [axis, windows] = rules::split_windows(op);
    const Window piece =
        windows[static_cast<std::size_t>(std::ranges::find(split.outputs, id) - split.outputs.begin())];
    const Shape whole = op.shape(0);
    const auto widen = [&, axis = axis](const Factor& factor, double elsewhere) -> std::optional<Factor> {
      const auto own = factor.along(shape_of(rw_, id), axis);
      auto all = Factor(elsewhere).along(whole, axis);
      if (!own || !all || !piece.start.is_constant()) return std::nullopt;
      std::ranges::copy(*own, all->begin() + piece.start.offset());
      return Factor::on_axis(*all, axis, whole.size());
    };
    const auto scale = widen(affine.scale, 1);
    const auto shift = affine.shift.is_all(0) ? Factor(0) : widen(affine.shift, 0);
    return scale && shift && plan(rw_.input(split, 0), {*scale, *shift}, depth);
  }

  // The node's own constant takes what it can, and the rest goes on.
  bool plan_constant(const Node& node, const AffineNode& own, const Affine& affine, int depth) {
    if (node.is("Neg")) return plan(own.data, {affine.scale, negated(affine.shift)}, depth);
    const std::size_t index = rw_.input(node, 0) == own.data ? 1 : 0;
    const Factor constant = *read_factor(rw_, rw_.input(node, index));
    if (node.is("Mul") || node.is("Div")) {
      const auto scale = combine(own.affine.scale, affine.scale, std::multiplies());
      const auto shift = scale ? combine(affine.shift, *scale, std::divides()) : std::nullopt;
      const Affine rest{1, affine.shift.is_all(0) ? Factor(0) : shift.value_or(NAN)};
      if (!scale || !is_moderate({*scale, rest.shift}) || !plan(own.data, rest, depth)) return false;
      if (affine.scale.is_all(1)) return true;
      return set_constant(node, index, node.is("Mul") ? scale : combine(constant, affine.scale, std::divides()));
    }
    const bool is_subtracted = node.is("Sub") && index == 1;
    auto sum = combine(constant, affine.scale, std::multiplies());
    if (sum) sum = combine(*sum, is_subtracted ? negated(affine.shift) : affine.shift, std::plus());
    return set_constant(node, index, sum) && plan(own.data, {affine.scale, 0}, depth);
  }

  bool set_constant(const Node& node, std::size_t index, const std::optional<Factor>& value, ValueId like = kAbsent) {
    const DType dtype = rw_.knowledge[like != kAbsent ? like : rw_.input(node, index)].dtype;
    if (!value || !value->is_within(std::numeric_limits<float>::max()) || !is_wide_float(dtype)) return false;
    // A large constant that others read would be kept twice.
    constexpr std::size_t kMostCopiedValues = 4096;
    if (value->values.size() > kMostCopiedValues && rw_.uses.count(rw_.input(node, index)) > 1) return false;
    edits_.emplace_back(
        [&rw = rw_, &node, index, value, dtype] { rw.set_input(node, index, emit_factor(rw, *value, dtype)); });
    return true;
  }

  Rewriter& rw_;
  Edits& edits_;
  SmallVector<const Node*> passed_;
};

// A MatMul has no bias of its own, but an Add may follow it.
bool plan_bias_after(Rewriter& rw, const Node& product, const std::vector<double>& terms, Edits& edits) {
  const Node* add = rw.only_reader(product.output(0));
  if (add == nullptr || !add->is("Add") || !rw.is_editable(*add)) return false;
  const std::size_t index = rw.input(*add, 0) == product.output(0) ? 1 : 0;
  auto bias = read_factor(rw, rw.input(*add, index));
  if (!bias || !bias->is_within(kLargestShift)) return false;
  bias = combine(*bias, Factor::on_axis(terms, 0, 1), std::plus());
  if (!bias) return false;
  const DType dtype = rw.weights(rw.input(*add, index))->dtype;
  edits.emplace_back([&rw, add, index, bias, dtype] { rw.set_input(*add, index, emit_factor(rw, *bias, dtype)); });
  return true;
}

bool plan_reader(Rewriter& rw, const Node& reader, ValueId id, const Affine& affine, Edits& edits) {
  if (rw.input(reader, 0) != id || !rw.is_editable(reader)) return false;
  const Shape shape = shape_of(rw, id);
  const auto layer = Layer::of(rw, reader);
  if (!layer || shape.size() < 2 || rw.input(reader, 2) == id) return false;
  const Literal& weights = *rw.weights(rw.input(reader, 1));
  const Op op = rw.op(reader);
  const bool rows_are_outputs = reader.is("Conv") || op.flag("transB");
  const std::int64_t channels = rows_are_outputs ? weights.dims[1] * op.integer("group", 1) : weights.dims[0];
  const std::size_t axis = layer->channel_axis(shape.size());
  const auto scale = shape[axis] == channels ? affine.scale.along(shape, axis) : std::nullopt;
  const auto shift = affine.shift.along(shape, axis);
  if (!scale || !shift) return false;
  if (!affine.shift.is_all(0)) {
    if (layer->pads()) return false;
    const std::vector<double> terms = layer->response(*shift);
    const bool has_place = layer->takes_bias() ? layer->plan_output(std::vector(terms.size(), 1.0), terms, edits)
                                               : plan_bias_after(rw, reader, terms, edits);
    if (!has_place) return false;
  }
  layer->plan_input_scale(*scale, edits);
  return true;
}

}  // namespace

std::optional<AffineNode> read_affine(Rewriter& rw, const Node& node) {
  std::optional<AffineNode> found;
  if (node.is("Neg")) {
    found = {rw.input(node, 0), {-1, 0}};
  } else if (node.is("BatchNormalization")) {
    if (const auto affine = read_batch_normalization(rw, node)) found = {rw.input(node, 0), *affine};
  } else if (node.is("Add") || node.is("Sub") || node.is("Mul") || node.is("Div")) {
    found = read_arithmetic(rw, node);
  }
  if (!found || rw.weights(found->data) != nullptr || !is_moderate(found->affine)) return std::nullopt;
  const Tensor data = rw.tensor(found->data);
  const bool keeps_shape = data.ranked && found->affine.scale.fits(data.shape) && found->affine.shift.fits(data.shape);
  return keeps_shape && is_wide_float(data.dtype) ? found : std::nullopt;
}

bool plan_upstream(Rewriter& rw, ValueId id, const Affine& affine, Edits& edits) {
  return Upstream(rw, edits).plan(id, affine);
}

bool plan_downstream(Rewriter& rw, ValueId id, const Affine& affine, Edits& edits) {
  const auto readers = rw.readers(id);
  const auto is_planned = [&](const Node* reader) { return plan_reader(rw, *reader, id, affine, edits); };
  return readers && !readers->empty() && std::ranges::all_of(*readers, is_planned);
}

}  // namespace slicewise::rewrite
