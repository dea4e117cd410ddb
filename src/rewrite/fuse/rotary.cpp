// Rotary position embeddings: x*cos + rotate(x)*sin, where rotate turns each pair (a, b) into (-b, a).
#include "rewrite/engine/pattern.h"
#include "rewrite/fuse/factor.h"
#include "rewrite/fuse/fusions.h"

namespace slicewise::rewrite {
namespace {

constexpr int kLongestTable = 8;

// How the last axis is paired: i with i + size/2, or 2*i with 2*i + 1.
struct Pairing {
  Window first;
  Window second;

  Pairing(std::int64_t size, bool interleaved)
      : first{0, interleaved ? 2 : 1, size / 2}, second{interleaved ? 1 : size / 2, first.step, size / 2} {}
};

bool picks(Rewriter& rw, ValueId id, ValueId source, const Window& window) {
  const auto piece = piece_of(rw, id);
  if (!piece || piece->source != source || !same_elements(piece->windows.back(), window)) return false;
  const Shape shape = shape_of(rw, source);
  return std::ranges::equal(std::span(piece->windows.data(), shape.size() - 1), shape.first(shape.size() - 1),
                            is_whole);
}

bool joins_on_last_axis(Rewriter& rw, const Node& concat) {
  const std::size_t rank = shape_of(rw, concat.output(0)).size();
  return concat.inputs.size() == 2 && rw.op(concat).axis(rw.op(concat).integer("axis"), rank) == rank - 1;
}

// Past the views that keep the order of the elements.
ValueId before_views(Rewriter& rw, ValueId id) {
  const Node* node = rw.producer(id);
  return node != nullptr && has_trait(*node, kKeepsOrder) ? before_views(rw, rw.input(*node, 0)) : id;
}

// Whether it is interleaved, if `rotated` is x rotated.
std::optional<bool> read_rotation(Rewriter& rw, ValueId rotated, ValueId x) {
  const Node* concat = rw.producer(before_views(rw, rotated), "Concat");
  if (concat == nullptr || !joins_on_last_axis(rw, *concat) || !same_shape(shape_of(rw, rotated), shape_of(rw, x)))
    return std::nullopt;
  const std::int64_t size = shape_of(rw, x).back().offset();
  const Dim left_length = shape_of(rw, rw.input(*concat, 0)).back();
  const bool interleaved = left_length != size / 2;
  const Node* negation = rw.producer(before_views(rw, rw.input(*concat, 0)), "Neg");
  if (negation == nullptr || (interleaved && left_length != 1)) return std::nullopt;
  const Pairing pairing(size, interleaved);
  const bool is_rotation = picks(rw, before_views(rw, rw.input(*negation, 0)), x, pairing.second) &&
                           picks(rw, before_views(rw, rw.input(*concat, 1)), x, pairing.first);
  return is_rotation ? std::optional(interleaved) : std::nullopt;
}

// Whether the two elements of each pair are equal.
bool is_paired(Rewriter& rw, ValueId id, std::int64_t size, bool interleaved, int depth = 0) {
  const Shape shape = shape_of(rw, id);
  if (shape.empty() || shape.back() != size || depth == kLongestTable) return false;
  if (const auto table = read_factor(rw, id)) {
    const auto distance = static_cast<std::size_t>(interleaved ? 1 : size / 2);
    for (std::size_t i = 0; i < table->values.size(); ++i) {
      if (i / distance % 2 == 0 && table->values[i] != table->values[i + distance]) return false;
    }
    return true;
  }
  const Node* node = rw.producer(id);
  if (node == nullptr) return false;
  if (node->is("Concat"))
    return !interleaved && joins_on_last_axis(rw, *node) && rw.input(*node, 0) == rw.input(*node, 1);
  const auto is_kept = [&](ValueId operand) {
    operand = rw.uses.resolve(operand);
    return read_number(rw, operand) || is_paired(rw, operand, size, interleaved, depth + 1);
  };
  if (has_trait(*node, kElementwise)) return std::ranges::all_of(node->inputs, is_kept);
  const bool picks_rows =
      node->is("Gather") && rw.op(*node).integer("axis", 0) == 0 && shape_of(rw, rw.input(*node, 0)).size() > 1;
  const auto piece = piece_of(rw, id);
  const bool keeps_rows = has_trait(*node, kKeepsOrder) || picks_rows || (piece && piece->windows.back().step == 1);
  return keeps_rows && is_paired(rw, rw.input(*node, 0), size, interleaved, depth + 1);
}

// The operator takes one element of each pair, as [batch, length, size/2].
std::optional<ValueId> emit_table(Rewriter& rw, ValueId table, Shape x, bool interleaved) {
  const Shape given = shape_of(rw, table);
  Dims shape(x.size() - given.size(), 1);
  shape.append(given);
  const auto is_own = [&](std::size_t axis) { return proves_equal(shape[axis], x[axis]); };
  if (shape[1] != 1 || !is_paired(rw, table, x.back().offset(), interleaved)) return std::nullopt;
  ValueId rows = table;
  if (given.size() == x.size()) rows = rw.emit("Squeeze", {table, rw.constant(Dims{1})});
  const Window half = Pairing(x.back().offset(), interleaved).first;
  const std::array bounds{rw.constant(Dims{0}), rw.constant(Dims{half.at(half.count)}), rw.constant(Dims{-1}),
                          rw.constant(Dims{half.step})};
  rows = emit_slice(rw, rows, bounds);
  if (given.size() >= x.size() - 1 && is_own(0) && is_own(2)) return rows;
  const auto target = build_sizes(rw, Dims{is_own(0) ? 1 : x[0], is_own(2) ? 1 : x[2], 1});
  return target ? std::optional(rw.emit("Expand", {rows, *target})) : std::nullopt;
}

}  // namespace

bool fuse_rotary_embedding(Rewriter& rw, const Node& node) {
  if (!rw.has_operator("RotaryEmbedding")) return rw.decline("the opset has no RotaryEmbedding");
  const Node* first = nullptr;
  const Node* second = nullptr;
  if (!match(rw, node, op("Mul").as(first) + op("Mul").as(second))) return rw.decline("it is no sum of two products");
  const Shape shape = shape_of(rw, node.output(0));
  if (shape.size() != 4 || shape.back().constant() < 2 || shape.back().offset() % 2 != 0 ||
      rw.knowledge[node.output(0)].dtype != DType::Float)
    return rw.decline("it is no float32 [batch, heads, length, size]");
  for (const auto& [straight, turned] : {std::pair(first, second), {second, first}}) {
    for (const auto& [i, j] : {std::pair(0U, 0U), {0U, 1U}, {1U, 0U}, {1U, 1U}}) {
      const ValueId x = rw.input(*straight, i);
      const auto interleaved =
          same_shape(shape_of(rw, x), shape) ? read_rotation(rw, rw.input(*turned, j), x) : std::nullopt;
      if (!interleaved) continue;
      const auto cos = emit_table(rw, rw.input(*straight, 1 - i), shape, *interleaved);
      const auto sin = cos ? emit_table(rw, rw.input(*turned, 1 - j), shape, *interleaved) : std::nullopt;
      if (!sin) return rw.decline("its tables differ between heads, or within a pair");
      for (const Node* product : {straight, turned}) rw.inherit_checks(*product);
      // The tables' nodes are shared with the other layers.
      return rw.replace(
          node, rw.emit("RotaryEmbedding", {x, *cos, *sin}, {int_attribute("interleaved", *interleaved ? 1 : 0)}),
          Gain::Any);
    }
  }
  return rw.decline("neither product is of the other's operand, rotated");
}

// RotaryEmbedding can rotate only the first elements of each head, and pass on the others.
bool fuse_partial_rotation(Rewriter& rw, const Node& node) {
  const Node* rotary = node.inputs.size() == 2 ? rw.producer(node.input(0), "RotaryEmbedding") : nullptr;
  if (rotary == nullptr || !joins_on_last_axis(rw, node) || rw.op(*rotary).integer("rotary_embedding_dim", 0) != 0)
    return rw.decline("it does not append to a RotaryEmbedding of whole heads");
  const Shape shape = shape_of(rw, node.output(0));
  const Dim rotated = shape_of(rw, node.input(0)).back();
  const auto rest = piece_of(rw, node.input(1));
  const bool is_rest = rest && shape.size() == 4 && rotated.is_constant() &&
                       same_shape(shape_of(rw, rest->source), shape) &&
                       picks(rw, rw.input(*rotary, 0), rest->source, {0, 1, rotated}) &&
                       picks(rw, node.input(1), rest->source, {rotated, 1, shape.back() - rotated});
  if (!is_rest) return rw.decline("it does not append the rest of the same heads");
  SmallVector<ValueId> inputs{rest->source};
  for (const ValueId id : rotary->inputs.subspan(1)) inputs.push_back(rw.uses.resolve(id));
  const std::array attributes{int_attribute("interleaved", rw.op(*rotary).integer("interleaved", 0)),
                              int_attribute("rotary_embedding_dim", rotated.offset())};
  rw.inherit_checks(*rotary);
  return rw.replace(node, rw.emit("RotaryEmbedding", inputs, attributes), Gain::Some);
}

}  // namespace slicewise::rewrite
