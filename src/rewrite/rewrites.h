// The rewrites. Each looks, drafts, and changes the graph only in its last call.
#pragma once

#include "rewrite/engine/rewriter.h"
#include "slice/pieces.h"

namespace slicewise::rewrite {

// cleanup.cpp
bool merge_duplicate_constant(Rewriter& rw, const Node& node);
bool merge_common_subexpression(Rewriter& rw, const Node& node);
bool inline_known_branch(Rewriter& rw, const Node& node);
bool drop_no_op(Rewriter& rw, const Node& node);
bool merge_casts(Rewriter& rw, const Node& node);

// elementwise.cpp
bool drop_needless_broadcast(Rewriter& rw, const Node& node);
bool respell_integer_reciprocal(Rewriter& rw, const Node& node);
bool cancel_across_elementwise(Rewriter& rw, const Node& node);
bool drop_double_negation(Rewriter& rw, const Node& node);

// scatters.cpp
bool drop_whole_scatter(Rewriter& rw, const Node& node);

// spelled_out.cpp
bool drop_zero_state(Rewriter& rw, const Node& node);

// folding.cpp
bool fold_constant(Rewriter& rw, const Node& node);

// sizes.cpp
bool rebuild_sizes(Rewriter& rw, const Node& node);
/// Drafts an int64 scalar or vector with these values, as cheaply as it can without reading `avoided`.
std::optional<ValueId> build_sizes(Rewriter& rw, std::span<const Dim> values, bool is_scalar = false,
                                   std::span<const ValueId> avoided = {});

// reshapes.cpp
bool copy_dims_in_target(Rewriter& rw, const Node& node);
bool simplify_reshape_target(Rewriter& rw, const Node& node);
bool simplify_expand_target(Rewriter& rw, const Node& node);
bool merge_reshapes(Rewriter& rw, const Node& node);
bool merge_transposes(Rewriter& rw, const Node& node);
bool transpose_without_reshapes(Rewriter& rw, const Node& node);
Integers permutation_of(Rewriter& rw, const Node& transpose);
/// Whether the node gives its first input's elements in their order.
bool keeps_order(Rewriter& rw, const Node& node);
/// Drafts `source` with this shape in one node with constant operands, or in none.
std::optional<ValueId> emit_constant_view(Rewriter& rw, ValueId source, Shape to);
/// Drafts `source` transposed, in one step with any Transpose that makes it.
ValueId emit_transpose(Rewriter& rw, ValueId source, Integers order);
/// Drafts `source` broadcast to `shape`.
std::optional<ValueId> emit_expand(Rewriter& rw, ValueId source, Shape shape);

// views.cpp
bool shorten_view_chain(Rewriter& rw, const Node& node);
bool fuse_block_move(Rewriter& rw, const Node& node);
bool gather_repeats(Rewriter& rw, const Node& node);
Integers inverse(const Integers& order);

// splits.cpp
bool hoist_above_split(Rewriter& rw, const Node& node);
bool unstack_by_split(Rewriter& rw, const Node& node);
SmallVector<ValueId> emit_split(Rewriter& rw, ValueId source, std::size_t axis, std::span<const std::int64_t> lengths);

// slices.cpp
bool use_constant_bounds(Rewriter& rw, const Node& node);
bool merge_slices(Rewriter& rw, const Node& node);
bool slice_the_source(Rewriter& rw, const Node& node);
bool slices_to_split(Rewriter& rw, const Node& node);
bool join_adjacent_slices(Rewriter& rw, const Node& node);
bool tidy_concat(Rewriter& rw, const Node& node);

/// The part of another tensor that a value is.
struct Piece {
  ValueId source = kAbsent;
  Windows windows;
  Dims hints;  ///< The bounds that it was given with.
};
/// For an output of Slice or Split.
std::optional<Piece> piece_of(Rewriter& rw, ValueId id);
/// Drafts a Slice that gives the piece at every size; the source itself if the piece is all of it.
std::optional<ValueId> emit_piece(Rewriter& rw, const Piece& piece);
ValueId emit_slice(Rewriter& rw, ValueId source, std::span<const ValueId> operands);

// lower/
bool lower_steps(Rewriter& rw, const Node& node);
bool lower_axes(Rewriter& rw, const Node& node);
bool lower_bounds(Rewriter& rw, const Node& node);
bool lower_split(Rewriter& rw, const Node& node);
bool allows_step(const Lowering& lowering, Dim step);
/// Which of the lowerings asked for the node does not meet.
std::optional<std::string_view> unmet_lowering(Rewriter& rw, const Node& node);

inline bool same_shape(Shape a, Shape b) { return std::ranges::equal(a, b, proves_equal); }

/// The value's shape. Without a rank, the rewrite ends.
inline Shape shape_of(Rewriter& rw, ValueId id) {
  const Tensor tensor = rw.tensor(id);
  if (!tensor.ranked || tensor.container != Container::Tensor) throw Undetermined();
  return tensor.shape;
}

}  // namespace slicewise::rewrite
