// Chains of Reshapes and Transposes, in the fewest nodes that move the elements alike.
#include "ops/values.h"
#include "rewrite/engine/pattern.h"
#include "rewrite/exact/axes.h"
#include "rewrite/rewrites.h"

namespace slicewise::rewrite {
namespace {

constexpr std::size_t kLongestViewChain = 8;
// Many accelerators transpose no more axes than this.
constexpr std::size_t kLargestNewRank = 6;

bool is_view(Rewriter& rw, const Node* node) {
  return node != nullptr && (node->is("Transpose") || has_trait(*node, kKeepsOrder)) &&
         rw.knowledge[rw.input(*node, 0)].ranked && rw.knowledge[node->output(0)].ranked;
}

// The views that end in this node and that nothing else reads, last first.
SmallVector<const Node*> chain_of(Rewriter& rw, const Node& last) {
  SmallVector<const Node*> chain;
  for (const Node* node = &last; is_view(rw, node) && chain.size() < kLongestViewChain;) {
    chain.push_back(node);
    const ValueId source = rw.input(*node, 0);
    node = rw.has_one_reader(source) ? rw.editable_producer(source) : nullptr;
  }
  return chain;
}

std::optional<AxisOrder> order_of(Rewriter& rw, std::span<const Node* const> chain) {
  const Shape source = shape_of(rw, rw.input(*chain.back(), 0));
  if (contains(source, Dim(0))) return std::nullopt;
  AxisOrder order(source);
  for (const Node* node : std::views::reverse(chain)) {
    if (node->is("Transpose") && !order.transpose(shape_of(rw, rw.input(*node, 0)), permutation_of(rw, *node)))
      return std::nullopt;
  }
  return order;
}

Dims permuted(Shape shape, const Integers& order) {
  Dims result;
  for (const std::int64_t axis : order) result.push_back(shape[static_cast<std::size_t>(axis)]);
  return result;
}

// Adds the axes of size 1: where `wanted` has them if it has as many, and otherwise first.
Integers with_unit_axes(Integers order, Shape shape, Shape wanted) {
  const bool is_alike =
      shape.size() == wanted.size() && std::ranges::count(shape, Dim(1)) == std::ranges::count(wanted, Dim(1));
  std::size_t place = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) continue;
    while (is_alike && wanted[place] != 1) ++place;
    order.insert(order.begin() + static_cast<std::ptrdiff_t>(place), static_cast<std::int64_t>(axis));
    ++place;
  }
  return order;
}

// All the sizes are numbers.
ValueId emit_reshape_transpose_reshape(Rewriter& rw, ValueId source, Shape viewed, const Integers& order,
                                       Shape result) {
  ValueId id = source;
  if (!std::ranges::equal(shape_of(rw, source), viewed)) id = rw.emit("Reshape", {id, rw.constant(viewed)});
  if (!std::ranges::is_sorted(order)) id = rw.emit("Transpose", {id}, {ints_attribute(rw.model.arena, "perm", order)});
  return std::ranges::equal(permuted(viewed, order), result) ? id : rw.emit("Reshape", {id, rw.constant(result)});
}

bool replace_chain(Rewriter& rw, const Node& node, std::span<const Node* const> chain) {
  const ValueId source = rw.input(*chain.back(), 0);
  const Shape from = shape_of(rw, source);
  const Shape to = shape_of(rw, node.output(0));
  const auto order = as_constants(from) && as_constants(to) ? order_of(rw, chain) : std::nullopt;
  if (!order) return rw.decline("the sizes are not fixed, or the views cut across each other's axes");
  const auto offer = [&](Shape viewed, const Integers& permutation) {
    rw.discard();
    return rw.replace(node, emit_reshape_transpose_reshape(rw, source, viewed, permutation, to), Gain::Some);
  };
  if (const auto axes = order->on_source(from); axes && offer(from, with_unit_axes(*axes, from, to))) return true;
  if (const auto axes = order->on_result(to)) {
    const Integers backwards = with_unit_axes(*axes, to, to);
    if (offer(permuted(to, backwards), inverse(backwards))) return true;
  }
  const auto [viewed, permutation] = order->as_transpose();
  return viewed.size() <= kLargestNewRank && offer(viewed, permutation);
}

bool moves_alike(const AxisOrder& order, Shape source, Shape viewed, const Integers& permutation) {
  AxisOrder other(source);
  const auto is_same = [](const AxisOrder::Run& a, const AxisOrder::Run& b) {
    return a.size == b.size && a.stride == b.stride;
  };
  return other.transpose(viewed, permutation) && std::ranges::equal(order.runs(), other.runs(), is_same);
}

}  // namespace

Integers inverse(const Integers& order) {
  Integers result(order.size());
  for (std::size_t i = 0; i < order.size(); ++i)
    result[static_cast<std::size_t>(order[i])] = static_cast<std::int64_t>(i);
  return result;
}

// Any such chain is a Reshape, a Transpose and a Reshape, and often fewer.
bool shorten_view_chain(Rewriter& rw, const Node& node) {
  const auto chain = chain_of(rw, node);
  if (chain.size() < 2 || std::ranges::count(chain, "Transpose", &Node::op_type) == 0)
    return rw.decline("it ends no chain of views with a Transpose");
  for (std::size_t length = chain.size(); length > 1; --length) {
    if (replace_chain(rw, node, std::span(chain.data(), length))) return true;
  }
  return false;
}

// Reshape, Transpose and Reshape that move blocks between the channels and the image.
bool fuse_block_move(Rewriter& rw, const Node& node) {
  Capture x;
  if (rw.opset() < 11 || !match(rw, node, op("Reshape", op("Transpose", op("Reshape", x)))))
    return rw.decline("it ends no Reshape, Transpose and Reshape");
  const Shape from = shape_of(rw, x);
  const Shape to = shape_of(rw, node.output(0));
  if (from.size() != 4 || to.size() != 4 || rw.knowledge[x].dtype != DType::Float ||
      !as_constants(Dims{from[1], to[1]}))
    return rw.decline("it does not map one float32 image to another");
  const Node* transpose = rw.producer(node.input(0));
  const auto order = order_of(rw, std::array{transpose, rw.producer(rw.input(*transpose, 0))});
  const bool grows = from[1].offset() > to[1].offset();
  // The image with more channels is [n, c*b*b, h, w], and the other [n, c, h*b, w*b].
  const Shape deep = grows ? from : to;
  const Shape wide = grows ? to : from;
  const Dim b = divide_exactly(wide[2], deep[2]).value_or(0);
  const auto [n, c, h, w] = std::array{deep[0], wide[1], deep[2], deep[3]};
  if (!order || b.constant() < 2 || deep[1] != c * b * b || !same_shape(wide, Dims{n, c, h * b, w * b}))
    return rw.decline("its shapes are not those of a move of blocks");
  const Attribute size = int_attribute("blocksize", b.offset());
  if (!grows && moves_alike(*order, from, Dims{n, c, h, b, w, b}, {0, 3, 5, 1, 2, 4}))
    return rw.replace(node, rw.emit("SpaceToDepth", {x}, {size}), Gain::Some);
  if (grows && moves_alike(*order, from, Dims{n, b, b, c, h, w}, {0, 3, 4, 1, 5, 2}))
    return rw.replace(node, rw.emit("DepthToSpace", {x}, {size}), Gain::Some);
  if (grows && moves_alike(*order, from, Dims{n, c, b, b, h, w}, {0, 1, 4, 2, 5, 3}))
    return rw.replace(node, rw.emit("DepthToSpace", {x}, {size, string_attribute(rw.model.arena, "mode", "CRD")}),
                      Gain::Some);
  return rw.decline("it orders the blocks in a way that no operator does");
}

// Reshape(Expand(Unsqueeze(x))) repeats each index of an axis, as a Gather does in one pass.
bool gather_repeats(Rewriter& rw, const Node& node) {
  // Gather copies one index's elements at a time, so they must be many.
  constexpr std::int64_t kShortestRun = 8;
  Capture widened, repeated;
  const Node* view =
      match(rw, node, op("Reshape", op("Expand", widened).as(repeated))) ? rw.producer(widened) : nullptr;
  if (view == nullptr || !has_trait(*view, kKeepsOrder)) return rw.decline("it does not join a repeated axis");
  const ValueId source = rw.input(*view, 0);
  const Shape from = shape_of(rw, source);
  const Shape to = shape_of(rw, node.output(0));
  for (std::size_t axis = 0; from.size() == to.size() && axis + 1 < from.size(); ++axis) {
    const auto sizes = as_constants(Dims{from[axis], to[axis], from.back()});
    if (!sizes || (*sizes)[0] < 1 || (*sizes)[1] > std::int64_t{kMaxValues} || (*sizes)[2] < kShortestRun) continue;
    const std::int64_t repeats = (*sizes)[1] / (*sizes)[0];
    const auto with = [&](const Dims& middle) {
      return concatenate({from.first(axis), middle, from.subspan(axis + 1)});
    };
    if (!same_shape(shape_of(rw, widened), with({from[axis], 1})) || !same_shape(to, with({from[axis] * repeats})) ||
        !same_shape(shape_of(rw, repeated), with({from[axis], repeats})))
      continue;
    Dims indices;
    for (std::int64_t i = 0; i < (*sizes)[1]; ++i) indices.push_back(i / repeats);
    const Attribute on_axis = int_attribute("axis", static_cast<std::int64_t>(axis));
    return rw.replace(node, rw.emit("Gather", {source, rw.constant(indices)}, {on_axis}), Gain::Some);
  }
  return rw.decline("it does not repeat the indices of one fixed axis with long rows");
}

}  // namespace slicewise::rewrite
