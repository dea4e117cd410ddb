// Rotary position embeddings, whose tables of cosines and sines limit the length of a sequence.
#include "ops/families/constant_indices.h"
#include "ops/families/rules.h"

namespace slicewise::rules {
namespace {

// The input is [batch, length, hidden] or [batch, heads, length, size].
Dim sequence_length(Op& op) { return op.shape(0, 3, 4).last(2)[0]; }

// Each of the positions starts a run of `count` rows.
void require_rows_for_positions(Op& op, std::size_t positions, Dim count, Dim rows) {
  auto extremes = op.extremes(positions);
  if (!extremes) extremes = constant_extremes(op, positions);
  if (!extremes || traits_of(extremes->greatest).unbacked) return;
  const Dim needed = extremes->greatest + count;
  const Dims guard = concatenate({op.shape(0), op.shape(positions)});
  op.require_any(empty_or(guard, {at_most(needed, rows)}), "it needs {} rows of a table of {}", needed, rows);
}

void require_rows_for_sequence(Op& op, Dim rows) {
  const Dim length = sequence_length(op);
  op.require(at_most(length, rows), "a sequence of {} has a table of only {} rows", length, rows);
}

}  // namespace

// Without positions, the tables have a row for each token.
void infer_rotary_embedding(Op& op) {
  infer_same_shape(op);
  if (!op.has(3)) {
    op.require_equal(sequence_length(op), op.dims<3>(1)[1], "the lengths of the sequence and the table");
    return;
  }
  const Dim rows = op.dims<2>(1)[0];
  require_rows_for_sequence(op, rows);
  require_rows_for_positions(op, 3, 1, rows);
}

// The positions are one for each token, or a single one from which the tokens count on.
void infer_microsoft_rotary_embedding(Op& op) {
  infer_same_shape(op);
  const Dim rows = op.dims<2>(2)[0];
  if (!op.flag("is_packed_batching")) require_rows_for_sequence(op, rows);
  const bool is_offset = op.shape(1).size() <= 1;
  require_rows_for_positions(op, 1, is_offset ? sequence_length(op) : 1, rows);
}

}  // namespace slicewise::rules
