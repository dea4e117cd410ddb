// Operators that read or write at given indices.
#include "ops/families/constant_indices.h"
#include "ops/families/rules.h"

namespace slicewise::rules {
namespace {

// Clauses on many symbols slow every later proof, and rarely say anything of the inputs.
constexpr std::size_t kMostCheckedIndices = 4;

void require_between(Op& op, Extremes indices, Dim size, Shape guard) {
  for (const auto& [index, inside] :
       {std::pair(indices.greatest, less(indices.greatest, size)), {indices.least, at_least(indices.least, -size)}}) {
    if (inside.constant() != true)
      op.require_any(empty_or(guard, {inside}), "index {} is out of range for an axis of {}", index, size);
  }
}

// Input 1 holds tuples of a coordinate for each of the `axes`. False if they are not constants.
bool require_constants_in_range(Op& op, Shape axes, Shape guard) {
  // Fixed sizes say nothing of the inputs, and are not worth reading a large table for.
  if (!op.input(1).has_values && as_constants(axes)) return false;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto extremes = constant_extremes(op, 1, i, axes.size());
    if (!extremes) return false;
    require_between(op, *extremes, axes[i], guard);
  }
  return true;
}

// Exporters stack one tensor of indices for each axis, and each of those may have a known range.
void require_coordinates_in_range(Op& op, Shape data, Shape guard) {
  const Node* stack = op.model()[op.node.inputs[1]].producer;
  if (stack == nullptr || !stack->is("Concat") || op.shape(1).back() != stack->inputs.size()) return;
  for (std::size_t axis = 0; axis < stack->inputs.size(); ++axis) {
    const Tensor part = op.knowledge().current(stack->inputs[axis]);
    if (part.shape.empty() || part.shape.back() != 1 || op.shape(1).size() != part.shape.size()) return;
    if (part.extremes != nullptr) require_between(op, *part.extremes, data[axis], concatenate({guard, part.shape}));
  }
}

// Nothing is checked if the indices are empty, or if `also_unchecked` is.
void require_in_range(Op& op, Dim size, Shape also_unchecked = {}) {
  const Tensor& indices = op.input(1);
  const Dims guard = concatenate({indices.shape, also_unchecked});
  const auto extremes = op.extremes(1);
  if (extremes && !traits_of(extremes->greatest).unbacked) return require_between(op, *extremes, size, guard);
  if (require_constants_in_range(op, Dims{size}, guard)) return;
  if (range(size).low < 1) op.require_any(empty_or(guard, {at_least(size, 1)}), "it indexes an empty axis");
  if (!indices.has_integers() || indices.values.size() > kMostCheckedIndices) return;
  for (const Dim index : indices.values) {
    if (!traits_of(index).unbacked) require_between(op, {index, index}, size, guard);
  }
}

std::optional<std::size_t> position(Dim index, Dim size) {
  const auto wrapped = wrap_index(index, size).constant();
  return wrapped && *wrapped >= 0 && *wrapped < size.offset() ? std::optional(static_cast<std::size_t>(*wrapped))
                                                              : std::nullopt;
}

void infer_gather_elements(Op& op) {
  const Shape data = op.shape(0, 1);
  const Shape indices = op.shape(1, data.size(), data.size());
  const std::size_t axis = op.axis(op.integer("axis", 0), data.size());
  for (std::size_t i = 0; i < data.size(); ++i) {
    if (i != axis) op.require(at_most(indices[i], data[i]), "the indices {} reach past the data {}", indices, data);
  }
  require_in_range(op, data[axis]);
  op.set(0, indices);
  if (data.size() != 1 || !op.input(0).has_values || !op.input(1).has_integers()) return;
  Elements values;
  for (const Dim index : op.input(1).values) {
    const auto at = position(index, data[0]);
    values.push_back(at ? op.input(0).element(*at) : Element());
  }
  op.set_elements(0, values);
}

// Exporters patch one entry of a shape vector this way.
void scatter_vector_values(Op& op) {
  const Tensor& data = op.input(0);
  const Tensor& updates = op.input(2);
  if (data.shape.size() != 1 || !data.has_values || !op.input(1).has_integers() || !updates.has_values) return;
  if (op.word("reduction", "none") != "none" || updates.value_count() != op.input(1).values.size()) return;
  Elements values = broadcast_values(data, data.shape);
  SmallVector<std::size_t> written;
  for (std::size_t i = 0; i < updates.value_count(); ++i) {
    const auto at = position(op.input(1).values[i], data.shape[0]);
    if (!at || contains(written, *at)) return;
    written.push_back(*at);
    values[*at] = updates.element(i);
  }
  op.set_elements(0, values);
}

void infer_scatter_elements(Op& op) {
  const Shape data = op.shape(0, 1);
  op.set(0, data);
  const Shape indices = op.shape(1, data.size(), data.size());
  const Shape updates = op.shape(2, data.size(), data.size());
  const std::size_t axis = op.axis(op.integer("axis", 0), data.size());
  for (std::size_t i = 0; i < data.size(); ++i) {
    op.require_equal(indices[i], updates[i], "the dims of indices and updates");
    if (i != axis && indices[i].is_constant())
      op.require(at_most(indices[i], data[i]), "the indices {} reach past the data {}", indices, data);
  }
  require_constants_in_range(op, data.subspan(axis, 1), indices);
  scatter_vector_values(op);
}

void infer_scatter_nd(Op& op) {
  const Shape data = op.shape(0, 1);
  op.set(0, data);
  const Shape indices = op.shape(1, 1);
  const auto depth = indices.back().constant();
  if (!depth) return;
  if (*depth > std::ssize(data))
    op.cannot_run(text("its indices have {} coordinates for rank {}", *depth, data.size()));
  const Dims expected =
      concatenate({indices.first(indices.size() - 1), data.subspan(static_cast<std::size_t>(*depth))});
  const Shape updates = op.shape(2, expected.size(), expected.size());
  for (std::size_t i = 0; i < updates.size(); ++i)
    op.require_equal(updates[i], expected[i], "the dims of the updates and their places");
  require_constants_in_range(op, data.first(static_cast<std::size_t>(*depth)), updates);
  scatter_vector_values(op);
}

void infer_one_hot(Op& op) {
  Dims shape(op.shape(0));
  const Dim depth = op.scalar(1);
  op.require(at_least(depth, 0), "the depth is {}", depth);
  shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(op.axis(op.integer("axis", -1), shape.size() + 1)), depth);
  op.set(0, shape);
}

void infer_top_k(Op& op) {
  Dims shape(op.shape(0));
  Dim& size = shape[op.axis(op.integer("axis", -1), shape.size())];
  const Dim k = op.has(1) ? op.scalar(1) : op.integer("k");
  op.require(at_least(k, 0), "k is {}", k);
  op.require(at_most(k, size), "k is {}, on an axis of {}", k, size);
  size = k;
  op.set(0, shape);
  op.set(1, shape);
}

constexpr auto kIndexingOperators = std::to_array<Operator>({
    {"Gather", {2, 2}, {like(0)}, infer_gather, kMovesData},
    {"GatherElements", {2, 2}, {like(0)}, infer_gather_elements},
    {"GatherND", {2, 2}, {like(0)}, infer_gather_nd},
    {"Scatter ScatterElements", {3, 3}, {like(0)}, infer_scatter_elements},
    {"ScatterND", {3, 3}, {like(0)}, infer_scatter_nd},
    {"TensorScatter", {2, 3}, {like(0)}, infer_same_shape},
    {"ReverseSequence", {2, 2}, {like(0)}, infer_same_shape},
    {"Trilu", {1, 2}, {like(0)}, infer_same_shape},
    {"OneHot", {3, 3}, {like(2)}, infer_one_hot, kDecides},
    {"TopK", {1, 2, 2}, {like(0), DType::Int64}, infer_top_k, kDecides},
});

constexpr auto kIndexingSignatures = std::to_array<SignatureText>({
    {"Gather", R"(
       7: data: T, indices: Tind -> output: T; T = basic; Tind = int32 int64; with axis?: int;
      13: T += bfloat16;)"},
    {"GatherElements", R"(
      11: data: T, indices: Tind -> output: T; T = basic; Tind = int32 int64; with axis?: int;
      13: T += bfloat16;)"},
    {"GatherND", R"(
      11: data: T, indices: int64 -> output: T; T = basic;
      12: with batch_dims?: int;
      13: T += bfloat16;
      29: data: T, indices: Tind -> output: T; Tind = int32 int64;)"},
    {"OneHot", R"(
       9: indices: T1, depth: T2, values: T3 -> output: T3; T1 = numbers; T2 = numbers; T3 = basic; with axis?: int;
      28: T3 += bfloat16;)"},
    {"ReverseSequence", R"(
      10: input: T, sequence_lens: int64 -> Y: T; T = basic; with batch_axis?: 0|1, time_axis?: 0|1;
      28: T += bfloat16;)"},
    {"Scatter", R"(
       9: data: T, indices: Tind, updates: T -> output: T; T = basic; Tind = int32 int64; with axis?: int;
      11: removed;)"},
    {"ScatterElements", R"(
      11: data: T, indices: Tind, updates: T -> output: T; T = basic; Tind = int32 int64; with axis?: int;
      13: T += bfloat16;
      16: with reduction?: string;)"},
    {"ScatterND", R"(
      11: data: T, indices: int64, updates: T -> output: T; T = basic;
      13: T += bfloat16;
      16: with reduction?: string;
      29: data: T, indices: Tind, updates: T -> output: T; Tind = int32 int64;)"},
    {"TensorScatter", R"(
      24: past_cache: T, update: T, write_indices?: int64 -> present_cache: T;
          T = basic float8s int4s bfloat16 float4e2m1 float8e8m0; with axis?: int, mode?: linear|circular;)"},
    {"TopK", R"(
       7: X: T -> Values: T, Indices: I; T = floats; I = int64; with axis?: int, k: int;
      10: X: T, K: int64 -> Values: T, Indices: I; without k;
      11: T = numbers; with largest?: int, sorted?: int;
      24: T += bfloat16;)"},
    {"Trilu", "14: input: T, k?: int64 -> output: T; T = basic bfloat16; with upper?: int;"},
});

}  // namespace

Family indexing_family() { return {"", kIndexingOperators, kIndexingSignatures}; }

void infer_gather(Op& op) {
  const Shape data = op.shape(0, 1);
  const std::size_t axis = op.axis(op.integer("axis", 0), data.size());
  op.set(0, concatenate({data.first(axis), op.shape(1), data.subspan(axis + 1)}));
  require_in_range(op, data[axis]);
  if (!op.input(0).has_values || !op.input(1).has_integers() || !op.small_output()) return;
  const AxisSplit split(data, axis);
  Elements values;
  for (std::size_t row = 0; row < split.outer; ++row) {
    for (const Dim index : op.input(1).values) {
      const auto at = position(index, data[axis]);
      for (std::size_t k = 0; k < split.inner; ++k)
        values.push_back(at ? op.input(0).element((row * split.length + *at) * split.inner + k) : Element());
    }
  }
  op.set_elements(0, values);
}

void infer_gather_nd(Op& op) {
  const Shape data = op.shape(0, 1);
  const Shape indices = op.shape(1, 1);
  if (!indices.back().is_constant()) op.give_up(Reason::RankVaries);
  const std::int64_t batch_dims = op.integer("batch_dims", 0);
  const Wide used = Wide{batch_dims} + indices.back().offset();
  if (batch_dims < 0 || used > std::ssize(data))
    op.cannot_run(text("its indices have too many coordinates for rank {}", data.size()));
  const Shape axes = data.first(static_cast<std::size_t>(used)).subspan(static_cast<std::size_t>(batch_dims));
  const Shape slice = data.subspan(static_cast<std::size_t>(used));
  op.set(0, concatenate({indices.first(indices.size() - 1), slice}));
  if (require_constants_in_range(op, axes, concatenate({indices, slice})) || batch_dims > 0) return;
  if (axes.size() == 1) require_in_range(op, data[0], data);
  if (axes.size() > 1) require_coordinates_in_range(op, data, concatenate({indices, data}));
}

}  // namespace slicewise::rules
