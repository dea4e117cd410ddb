// The mappings of convolutions, pools, norms, and recurrent and attention layers.
#include "ops/families/sliding.h"
#include "ops/mappings/mappings.h"

namespace slicewise::mappings {
namespace {

constexpr std::size_t kBatch = 0;
constexpr std::size_t kChannels = 1;
constexpr std::size_t kFirstSpatial = 2;

void slide(Mapper& m, Shape kernel) {
  const std::string_view automatic = m.op.word("auto_pad");
  std::size_t axis = kFirstSpatial;
  for (rules::Sliding window : rules::read_windows(m.op, kernel)) {
    // With a stride, such pads depend on the size.
    const bool is_regular = !automatic.starts_with("SAME") || (window.stride == 1 && window.dilation == 1);
    if (automatic.starts_with("SAME"))
      window.before = floor_div(window.reach() - (automatic == "SAME_UPPER" ? 1 : 0), 2);
    const bool is_pointwise = window.reach() == 1 && window.stride == 1 && window.before == 0 && window.after == 0;
    const Link link{-window.before, window.reach() - 1 - window.before, window.stride};
    if (is_regular) {
      m.input(0, axis, axis, is_pointwise ? std::nullopt : std::optional(link));
      m.output(0, axis, axis);
    }
    ++axis;
  }
}

void convolve(Mapper& m, std::size_t weights) {
  m.keep(0, kBatch, kBatch + 1);
  slide(m, m.op.shape(weights).subspan(kFirstSpatial));
}

void map_filters(Mapper& m, std::size_t weights_axis) {
  if (m.op.integer("group", 1) != 1) return;
  m.input(1, weights_axis, kChannels);
  m.input(2, 0, kChannels);
  m.output(0, kChannels, kChannels);
}

void map_conv(Mapper& m) {
  convolve(m, 1);
  map_filters(m, 0);
}

void map_conv_integer(Mapper& m) { convolve(m, 1); }

// The fourth input of FusedConv is added to the result.
void map_fused_conv(Mapper& m) {
  if (m.op.has(3)) throw Undetermined();
  map_conv(m);
}

void map_quantized_conv(Mapper& m) {
  if (m.op.flag("channels_last")) return m.keep(0, kBatch, kBatch + 1);
  convolve(m, 3);
}

void map_conv_transpose(Mapper& m) {
  m.keep(0, kBatch, kBatch + 1);
  map_filters(m, 1);
  if (m.op.word("auto_pad").starts_with("SAME") || !m.op.integers("output_shape").empty()) return;
  std::size_t axis = kFirstSpatial;
  for (const rules::Sliding& window : rules::read_windows(m.op, m.op.shape(1).subspan(kFirstSpatial))) {
    // The result of a shorter input is cropped at its end too, so it may need a little more.
    const Dim shortfall = max(window.stride + window.after - window.reach(), 0);
    m.input(0, axis, axis,
            Link{window.before + window.stride - window.reach(), window.before + shortfall, 1, window.stride});
    m.output(0, axis, axis);
    ++axis;
  }
}

void map_by_channel(Mapper& m) { m.keep(0, kBatch, m.op.flag("channels_last") ? kChannels : kFirstSpatial); }

void map_pool(Mapper& m) {
  // The indices of a maximum count through the whole batch.
  if (m.op.node.output(1) != kAbsent) throw Undetermined();
  map_by_channel(m);
  const auto kernel = m.op.integers("kernel_shape");
  slide(m, Dims(kernel.begin(), kernel.end()));
}

void map_by_item(Mapper& m) { m.keep(0, kBatch, kChannels); }

void map_batch_normalization(Mapper& m) {
  if (m.op.output_count() > 1 || m.op.flag("training_mode") || !m.op.flag("spatial", true)) throw Undetermined();
  m.keep(0, 0, m.rank());
  for (const std::size_t i : {1U, 2U, 3U, 4U}) {
    if (m.rank() > kChannels) m.input(i, 0, kChannels);
  }
}

void map_instance_normalization(Mapper& m) {
  map_by_channel(m);
  for (const std::size_t i : {1U, 2U}) m.input(i, 0, kChannels);
}

void map_mean_variance_normalization(Mapper& m) {
  const auto listed = m.op.integers("axes");
  // By default, all but the channels.
  if (listed.empty()) return m.keep(0, kChannels, kFirstSpatial);
  const auto normalized = m.op.axes(Dims(listed.begin(), listed.end()), m.rank());
  for (std::size_t axis = 0; axis < m.rank(); ++axis) {
    if (!contains(normalized, axis)) m.keep(0, axis, axis + 1);
  }
}

// The offsets and the mask are those of each item.
void map_deformable_conv(Mapper& m) {
  for (const std::size_t i : {0U, 2U, 4U}) m.keep(i, kBatch, kBatch + 1);
}

// The last axis has the real and imaginary parts.
void map_fourier_transform(Mapper& m) {
  constexpr std::int64_t kTakesAxisInput = 20;
  std::int64_t named = m.op.opset < kTakesAxisInput ? m.op.integer("axis", 1) : -2;
  if (m.op.has(2)) named = m.op.constants(2).at(0);
  const std::size_t axis = m.op.axis(named, m.rank());
  m.keep(0, 0, axis);
  m.keep(0, axis + 1, m.rank() - 1);
}

void map_across_channels(Mapper& m) { m.keep_all_but(0, kChannels); }

void map_layer_normalization(Mapper& m) {
  const std::size_t axis = m.named_axis(-1, m.rank());
  for (const std::size_t i : {1U, 2U}) {
    if (m.op.has(i) && m.op.shape(i).size() > m.rank() - axis) throw Undetermined();
  }
  m.keep(0, 0, axis);
  m.spare({0});
}

void map_skip_normalization(Mapper& m) {
  if (!std::ranges::equal(m.op.shape(0), m.op.shape(1), proves_equal)) throw Undetermined();
  for (const std::size_t i : {0U, 1U}) m.keep(i, 0, m.rank() - 1);
}

// The word, segment, mask and position ids.
void map_embedding(Mapper& m) {
  constexpr std::size_t kMask = 7;
  constexpr std::size_t kPositions = 8;
  for (const std::size_t i : std::initializer_list<std::size_t>{0, 1, kMask, kPositions}) m.keep(i, kBatch, kBatch + 1);
  if (m.op.has(kPositions)) m.mapping.inputs[kPositions].axes[kBatch].broadcasts = true;
}

void map_grid_sample(Mapper& m) {
  map_by_channel(m);
  m.input(1, kBatch, kBatch);
  for (std::size_t axis = kFirstSpatial; axis < m.rank(); ++axis) {
    m.input(1, axis - 1, axis);
    m.output(0, axis, axis);
  }
}

// [steps, batch, size] -> [steps, directions, batch, hidden], with states of [directions, batch, hidden].
void map_recurrent(Mapper& m) {
  constexpr std::size_t kLengths = 4;
  const bool batch_first = m.op.flag("layout");
  const std::size_t axis = batch_first ? 0 : 1;
  for (const std::size_t i : {0U, 5U, 6U}) m.input(i, axis, kBatch);
  m.input(kLengths, 0, kBatch);
  m.output(0, batch_first ? 0 : 2, kBatch);
  for (const std::size_t k : {1U, 2U}) m.output(k, axis, kBatch);
}

// The mask broadcasts to [batch, heads, queries, keys].
void map_attention(Mapper& m) {
  constexpr std::size_t kMask = 3;
  constexpr std::size_t kScoresRank = 4;
  constexpr std::size_t kQueries = 2;
  for (std::size_t i = 0; i < m.op.input_count(); ++i) {
    if (i != kMask) m.keep(i, kBatch, kBatch + 1);
  }
  const bool queries_stand_alone = !m.op.flag("is_causal") && m.op.node.output(kMask) == kAbsent;
  const std::size_t axis = m.rank() - 2;
  if (queries_stand_alone) {
    m.input(0, axis, axis);
    m.output(0, axis, axis);
  }
  if (!m.op.has(kMask)) return;
  AxisUses& mask = m.mapping.inputs[kMask].axes;
  mask.resize(kScoresRank);
  mask[kBatch] = {kBatch, true};
  if (queries_stand_alone) mask[kQueries] = {static_cast<Label>(axis), true};
}

// With the weights of its projections, and a mask that starts with the batch.
void map_projected_attention(Mapper& m) {
  constexpr std::size_t kMask = 3;
  const bool has_more =
      std::ranges::any_of(m.op.node.inputs | std::views::drop(kMask + 1), [](ValueId id) { return id != kAbsent; });
  if (has_more || m.op.output_count() > 1) throw Undetermined();
  if (m.op.has(kMask) && !proves_equal(m.op.shape(kMask, 1)[0], m.op.shape(0)[0])) throw Undetermined();
  for (const std::size_t i : std::initializer_list<std::size_t>{0, kMask}) m.keep(i, kBatch, kBatch + 1);
}

// Query, key and value, and perhaps a bias. Masks and caches come in too many layouts.
void map_multi_head_attention(Mapper& m) {
  constexpr std::size_t kBias = 3;
  const bool has_more =
      std::ranges::any_of(m.op.node.inputs | std::views::drop(kBias + 1), [](ValueId id) { return id != kAbsent; });
  if (has_more || m.op.output_count() > 1) throw Undetermined();
  for (std::size_t i = 0; i < kBias; ++i) m.keep(i, kBatch, kBatch + 1);
}

// The tables are [batch, length, size], or are looked up by positions of [batch, length].
void map_rotary_embedding(Mapper& m) {
  constexpr std::size_t kPositions = 3;
  const std::size_t length = m.rank() - 2;
  m.keep(0, 0, m.rank() - 1);
  for (const std::size_t i : {1U, 2U, 3U}) {
    if (m.op.has(kPositions) && i != kPositions) continue;
    m.input(i, 0, kBatch);
    m.input(i, 1, length);
  }
}

constexpr auto kLayerRows = std::to_array<Row>({
    {"Conv", map_conv},
    {"ConvInteger", map_conv_integer},
    {"com.microsoft.FusedConv", map_fused_conv},
    {"QLinearConv com.microsoft.QLinearConv", map_quantized_conv},
    {"ConvTranspose", map_conv_transpose},
    {"AveragePool LpPool MaxPool", map_pool},
    {"GlobalAveragePool GlobalLpPool GlobalMaxPool com.microsoft.QLinearAveragePool "
     "com.microsoft.QLinearGlobalAveragePool",
     map_by_channel},
    {"Col2Im GroupNormalization STFT", map_by_item},
    {"DeformConv", map_deformable_conv},
    {"DFT", map_fourier_transform},
    {"MeanVarianceNormalization", map_mean_variance_normalization},
    {"BatchNormalization", map_batch_normalization},
    {"InstanceNormalization", map_instance_normalization},
    {"LRN", map_across_channels},
    {"LayerNormalization RMSNormalization SimplifiedLayerNormalization", map_layer_normalization},
    {"com.microsoft.SkipLayerNormalization com.microsoft.SkipSimplifiedLayerNormalization", map_skip_normalization},
    {"com.microsoft.EmbedLayerNormalization", map_embedding},
    {"GridSample", map_grid_sample},
    {"GRU LSTM RNN", map_recurrent},
    {"Attention", map_attention},
    {"com.microsoft.Attention", map_projected_attention},
    {"com.microsoft.MultiHeadAttention", map_multi_head_attention},
    {"RotaryEmbedding", map_rotary_embedding},
});

}  // namespace

std::span<const Row> layer_rows() { return kLayerRows; }

}  // namespace slicewise::mappings
