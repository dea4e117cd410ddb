// Normalisations that exporters spell out.
#include "rewrite/engine/pattern.h"
#include "rewrite/fuse/factor.h"
#include "rewrite/fuse/fusions.h"

namespace slicewise::rewrite {
namespace {

// The first axis, if the node averages over all from there on and keeps them.
std::optional<std::size_t> first_averaged_axis(Rewriter& rw, const Node& mean) {
  Op op = rw.op(mean);
  const std::size_t rank = op.shape(0).size();
  const auto listed = op.list("axes", 1);
  if (!op.flag("keepdims", true) || !listed || listed->empty() || !as_constants(*listed)) return std::nullopt;
  SmallVector<std::size_t> axes;
  for (const Dim axis : *listed) push_unique(axes, op.axis(axis.offset(), rank));
  const std::size_t first = std::ranges::min(axes);
  return first + axes.size() == rank ? std::optional(first) : std::nullopt;
}

struct Normalized {
  ValueId data;
  std::size_t axis;
  float epsilon;
};

// value/sqrt(mean(value^2) + epsilon)
std::optional<Normalized> match_root_mean_square(Rewriter& rw, const Node& node) {
  Capture value, epsilon;
  const Node* mean = nullptr;
  const auto matches = [&](const Pattern& square) {
    return match(rw, node, value / op("Sqrt", op("ReduceMean", square).as(mean) + constant(epsilon)));
  };
  if (!matches(op("Pow", value, 2)) && !matches(value * value)) return std::nullopt;
  const auto axis = first_averaged_axis(rw, *mean);
  const auto number = read_number(rw, epsilon);
  const Shape shape = shape_of(rw, value);
  if (!axis || !number || rw.knowledge[value].dtype != DType::Float) return std::nullopt;
  const auto sizes = as_constants(shape.subspan(*axis));
  if (!sizes || contains(*sizes, 0) || !same_shape(shape, shape_of(rw, node.output(0)))) return std::nullopt;
  return Normalized{value, *axis, static_cast<float>(*number)};
}

// The scale and bias that follow are folded into these ones afterwards.
bool replace_by_norm(Rewriter& rw, const Node& node, std::string_view op_type, const Normalized& norm) {
  constexpr std::int64_t kMostOnes = 1 << 16;
  const Shape shape = shape_of(rw, norm.data);
  const Shape normalized = shape.subspan(norm.axis);
  if (!small_volume(normalized, kMostOnes)) return rw.decline("its scale would be too large");
  const Factor ones(*as_constants(normalized), std::vector(*small_volume(normalized, kMostOnes), 1.0));
  const Attribute axis = int_attribute("axis", -std::ssize(normalized));
  const ValueId fused = rw.emit(op_type, {norm.data, emit_factor(rw, ones, DType::Float)},
                                {axis, float_attribute("epsilon", norm.epsilon)});
  return rw.replace(node, fused, Gain::Some);
}

}  // namespace

// (x - mean(x))/sqrt(mean((x - mean(x))^2) + epsilon) -> LayerNormalization(x)
bool fuse_layer_normalization(Rewriter& rw, const Node& node) {
  if (!rw.has_operator("LayerNormalization")) return rw.decline("the opset has no LayerNormalization");
  auto norm = match_root_mean_square(rw, node);
  Capture x;
  const Node* mean = nullptr;
  if (!norm || !match(rw, norm->data, x - op("ReduceMean", x).as(mean)) || first_averaged_axis(rw, *mean) != norm->axis)
    return rw.decline("it is no spelling of LayerNormalization over float32");
  norm->data = x;
  return replace_by_norm(rw, node, "LayerNormalization", *norm);
}

// x/sqrt(mean(x^2) + epsilon) -> RMSNormalization(x)
bool fuse_rms_normalization(Rewriter& rw, const Node& node) {
  if (!rw.has_operator("RMSNormalization")) return rw.decline("the opset has no RMSNormalization");
  const auto norm = match_root_mean_square(rw, node);
  if (!norm) return rw.decline("it is no spelling of RMSNormalization over float32");
  return replace_by_norm(rw, node, "RMSNormalization", *norm);
}

// PyTorch views the groups as channels, and normalises those.
bool fuse_group_normalization(Rewriter& rw, const Node& node) {
  if (rw.opset() < kGainsByChannelOpset) return rw.decline("the opset has no GroupNormalization");
  Capture x, grouped, gain, bias;
  const Node* norm = nullptr;
  const Pattern inner = op("InstanceNormalization", op("Reshape", x).as(grouped), constant(gain), constant(bias));
  if (!match(rw, node, op("Reshape", inner.as(norm)))) return rw.decline("it is no spelling of GroupNormalization");
  const Shape shape = shape_of(rw, x);
  const Shape groups = shape_of(rw, grouped);
  const bool is_grouped = shape.size() > 2 && groups.size() > 2 && proves_equal(shape[0], groups[0]) &&
                          same_shape(shape, shape_of(rw, node.output(0))) && rw.knowledge[x].dtype == DType::Float;
  if (!is_grouped || groups[1].constant() <= 0 || !shape[1].is_constant() ||
      shape[1].offset() % groups[1].offset() != 0)
    return rw.decline("the views do not group the channels of a float32 tensor");
  if (!std::ranges::all_of(shape, [](Dim dim) { return proves(at_least(dim, 1)); }))
    return decline_for_empty_operands(rw);
  SmallVector<ValueId> inputs{x};
  for (const ValueId parameter : {gain, bias}) {
    const auto by_group = read_factor(rw, parameter);
    if (!by_group || groups[1] != by_group->values.size()) return rw.decline("its scale or bias is malformed");
    std::vector<double> by_channel;
    for (const double value : by_group->values)
      by_channel.resize(by_channel.size() + static_cast<std::size_t>(shape[1].offset() / groups[1].offset()), value);
    inputs.push_back(emit_vector(rw, by_channel, DType::Float));
  }
  SmallVector<Attribute, 2> attributes(norm->attributes);
  attributes.push_back(int_attribute("num_groups", groups[1].offset()));
  return rw.replace(node, rw.emit("GroupNormalization", inputs, attributes), Gain::Some);
}

}  // namespace slicewise::rewrite
