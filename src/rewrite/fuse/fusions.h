// The rewrites that may change how floats round.
#pragma once

#include "rewrite/rewrites.h"

namespace slicewise::rewrite {

inline bool decline_for_empty_operands(Rewriter& rw) {
  rw.settings.outcome.needs_non_empty = true;
  return rw.decline("its operands may be empty, which the fused operator refuses; --non-empty rules that out");
}

/// Before it, GroupNormalization has one scale for each group.
inline constexpr std::int64_t kGainsByChannelOpset = 21;

// scaling.cpp
bool fold_into_producer(Rewriter& rw, const Node& node);
bool fold_into_readers(Rewriter& rw, const Node& node);
bool fold_into_other_factor(Rewriter& rw, const Node& node);
bool fold_signs(Rewriter& rw, const Node& node);
bool fuse_channel_affine(Rewriter& rw, const Node& node);
bool fuse_division(Rewriter& rw, const Node& node);

// products.cpp
bool fuse_gemm(Rewriter& rw, const Node& node);
bool fuse_transposed_factors(Rewriter& rw, const Node& node);
bool fuse_sibling_products(Rewriter& rw, const Node& node);

// padding.cpp
bool fuse_padding(Rewriter& rw, const Node& node);

// activations.cpp
bool fuse_gelu(Rewriter& rw, const Node& node);
bool fuse_hard_sigmoid(Rewriter& rw, const Node& node);
bool fuse_hard_swish(Rewriter& rw, const Node& node);
bool fuse_mish(Rewriter& rw, const Node& node);
bool fuse_swish(Rewriter& rw, const Node& node);
bool fuse_prelu(Rewriter& rw, const Node& node);
bool merge_clips(Rewriter& rw, const Node& node);

// norms.cpp
bool fuse_layer_normalization(Rewriter& rw, const Node& node);
bool fuse_rms_normalization(Rewriter& rw, const Node& node);
bool fuse_group_normalization(Rewriter& rw, const Node& node);

// attention.cpp
bool fuse_attention(Rewriter& rw, const Node& node);
bool fuse_grouped_heads(Rewriter& rw, const Node& node);
bool fuse_cache(Rewriter& rw, const Node& node);
bool fuse_head_views(Rewriter& rw, const Node& node);

// rotary.cpp
bool fuse_rotary_embedding(Rewriter& rw, const Node& node);
bool fuse_partial_rotation(Rewriter& rw, const Node& node);

// layouts.cpp. Each returns how many regions it changed.
std::size_t transpose_regions(Rewriter& rw, const Graph& graph);
std::size_t flatten_regions(Rewriter& rw, const Graph& graph);

}  // namespace slicewise::rewrite
