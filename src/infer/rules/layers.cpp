// Normalisation, recurrent and attention layers, and the optimisers' steps.
#include "infer/rules/rules.h"

namespace slicewise::rules {
namespace {

void require_channels(Op& op, Dim channels, std::size_t parameter) {
  if (op.input(parameter).ranked && op.shape(parameter).size() == 1)
    op.require_equal(channels, op.shape(parameter)[0], "the channel counts");
}

void infer_batch_normalization(Op& op) {
  const Shape x = op.shape(0, 1);
  op.set(0, x);
  if (x.size() > 1 && op.flag("spatial", true)) require_channels(op, x[1], 1);
  for (std::size_t i = 1; i < op.output_count(); ++i) op.set(i, op.shape(3));
}

void infer_instance_normalization(Op& op) {
  op.set(0, op.shape(0, 2));
  require_channels(op, op.shape(0)[1], 1);
}

void infer_recurrent(Op& op) {
  const auto [directions, gates, features] = op.dims<3>(1);
  op.require_equal(op.dims<3>(0)[2], features, "the feature counts of the input and the weights");
  set_recurrent_outputs(op, directions, op.dims<3>(2)[2]);
}

// Inputs are [batch, heads, length, size], or [batch, length, heads * size].
void infer_attention(Op& op) {
  const bool is_packed = op.shape(0, 3, 4).size() == 3;
  const auto by_head = [&](std::size_t i, std::string_view heads_name) -> std::array<Dim, 4> {
    if (op.shape(i).size() != 3) return op.dims<4>(i);
    const auto [batch, length, hidden] = op.dims<3>(i);
    const Dim heads = op.positive(heads_name);
    return {batch, heads, length, floor_div(hidden, heads)};
  };
  const auto [batch, heads, length, size] = by_head(0, "q_num_heads");
  const auto [key_batch, kv_heads, new_length, key_size] = by_head(1, "kv_num_heads");
  const Dim value_size = by_head(2, "kv_num_heads")[3];
  const Dim total = new_length + (op.has(4) ? op.dims<4>(4)[2] : 0);
  op.set(0, is_packed ? Dims{batch, length, heads * value_size} : Dims{batch, heads, length, value_size});
  op.set(1, {batch, kv_heads, total, key_size});
  op.set(2, {batch, kv_heads, total, value_size});
  op.set(3, {batch, heads, length, total});
}

void infer_flex_attention(Op& op) { op.set(0, concatenate({op.shape(0, 4, 4).first(3), op.shape(2, 4, 4).last(1)})); }

// After the rate and the step count come the tensors, their gradients, and each kind of state.
void infer_optimizer(Op& op) {
  const std::size_t tensors = op.input_count() - 2 - std::min(op.output_count(), op.input_count() - 2);
  for (std::size_t i = 0; i < op.output_count(); ++i)
    op.output(i) = op.input(2 + i + (i < tensors ? 0 : tensors)).without_values();
}

void infer_gradient(Op& op) {
  for (std::size_t i = 0; i < op.output_count(); ++i) op.output(i) = op.input(i).without_values();
}

constexpr auto kOperators = std::to_array<Operator>({
    {"BatchNormalization", {5, 5, 5}, {like(0), like(3)}, infer_batch_normalization},
    {"InstanceNormalization", {3, 3}, {like(0)}, infer_instance_normalization},
    {"GroupNormalization", {3, 3}, {like(0)}, infer_same_shape},
    {"LRN MeanVarianceNormalization", {}, {like(0)}, infer_same_shape},
    {"LayerNormalization", {2, 3, 3}, {kByRule}, infer_layer_normalization},
    {"RMSNormalization", {2, 2}, {like(1)}, infer_same_shape},
    {"SimplifiedLayerNormalization", {2, 2, 2}, {kByRule}, infer_layer_normalization},
    {"RNN GRU", {3, 6, 2}, {like(0)}, infer_recurrent},
    {"LSTM", {3, 8, 3}, {like(0)}, infer_recurrent},
    {"Attention", {3, 7, 4}, {like(0), like(0), like(2), like(0)}, infer_attention},
    {"LinearAttention", {3, 6, 3}, {like(0)}, infer_linear_attention},
    {"RotaryEmbedding", {3, 4}, {like(0)}, infer_rotary_embedding},
});

constexpr auto kPreviewOperators = std::to_array<Operator>({
    {"FlexAttention", {3, 3}, {like(0)}, infer_flex_attention},
});

constexpr auto kTrainingOperators = std::to_array<Operator>({
    {"Adagrad Adam Momentum", {3, kMany, kMany}, {kByRule}, infer_optimizer},
    {"Gradient", {1, kMany, kMany}, {kByRule}, infer_gradient},
});

}  // namespace

Operators layer_operators() { return kOperators; }
Operators preview_operators() { return kPreviewOperators; }
Operators training_operators() { return kTrainingOperators; }

Dims statistics_shape(Shape x, std::size_t axis) { return concatenate({x.first(axis), Dims(x.size() - axis, 1)}); }

void infer_layer_normalization(Op& op) {
  op.output(0).dtype = op.input(op.node.op_type == "LayerNormalization" ? 0 : 1).dtype;
  op.output(1).dtype = op.output(2).dtype = dtype_attribute(op, "stash_type").value_or(DType::Float);
  const Shape x = op.shape(0);
  op.set(0, x);
  const std::size_t axis = op.axis(op.integer("axis", -1), x.size());
  for (std::size_t i = 1; i < op.output_count(); ++i) op.set(i, statistics_shape(x, axis));
}

void set_recurrent_outputs(Op& op, Dim directions, Dim hidden) {
  const bool batch_first = op.flag("layout");
  const Shape x = op.shape(0, 3, 3);
  const Dim length = x[batch_first ? 1 : 0];
  Dim batch = x[batch_first ? 0 : 1];
  for (const std::size_t state : {5U, 6U}) {
    if (op.has(state) && op.input(state).ranked)
      batch = op.require_equal(batch, op.dims<3>(state)[batch_first ? 0 : 1], "the batch sizes");
  }
  op.set(0, batch_first ? Dims{batch, length, directions, hidden} : Dims{length, directions, batch, hidden});
  for (const std::size_t state : {1U, 2U})
    op.set(state, batch_first ? Dims{batch, directions, hidden} : Dims{directions, batch, hidden});
}

void infer_linear_attention(Op& op) {
  if (op.has(3)) op.output(1).dtype = op.output(2).dtype = op.input(3).dtype;
  const auto [batch, length, hidden] = op.dims<3>(0);
  const std::int64_t heads = op.positive("q_num_heads");
  const std::int64_t stated = op.integer("v_num_heads", 0);
  const std::int64_t value_heads = stated > 0 ? stated : op.positive("kv_num_heads");
  const Dim key_size = floor_div(hidden, heads);
  const Dim value_size = floor_div(op.dims<3>(2)[2], value_heads);
  op.set(0, {batch, length, value_size * std::max(heads, value_heads)});
  op.set(1, {batch, value_heads, key_size, value_size});
  op.set(2, {batch, length, value_heads, key_size, value_size});
}

}  // namespace slicewise::rules
