// Operands that exporters build at length, and that only say what is plain without them.
#include "rewrite/rewrites.h"

namespace slicewise::rewrite {
namespace {

constexpr int kLongestTrail = 8;

// Whether the element at each row-major place i is i//stride % size.
bool counts_up(Rewriter& rw, ValueId id, Dim size, Dim stride, int depth = 0) {
  const Tensor tensor = rw.tensor(id);
  if (size == 1 && tensor.extremes != nullptr && tensor.extremes->least == 0 && tensor.extremes->greatest == 0)
    return true;
  if (tensor.has_integers() && size.constant() > 0 && stride.constant() > 0) {
    return std::ranges::all_of(std::views::iota(std::size_t{0}, tensor.values.size()), [&](std::size_t i) {
      return tensor.values[i] == floor_mod(floor_div(i, stride), size);
    });
  }
  const Node* node = rw.producer(id);
  if (node == nullptr || depth == kLongestTrail) return false;
  const Shape shape = shape_of(rw, id);
  if (node->is("Range")) {
    Op range = rw.op(*node);
    return proves_equal(range.scalar(0), 0) && range.scalar(2) == 1 && stride == 1 && proves_equal(shape[0], size);
  }
  if (keeps_order(rw, *node)) return counts_up(rw, rw.input(*node, 0), size, stride, depth + 1);
  if (!node->is("Expand")) return false;
  if (size == 1) return counts_up(rw, rw.input(*node, 0), 1, 1, depth + 1);
  const Shape from = shape_of(rw, rw.input(*node, 0));
  for (std::size_t inner = 0; inner < from.size(); ++inner) {
    const auto has_size = [&](Shape dims) { return proves_equal(dims.last(inner + 1)[0], size); };
    if (has_size(from) && has_size(shape) && proves_equal(product(shape.last(inner)), stride))
      return counts_up(rw, rw.input(*node, 0), size, product(from.last(inner)), depth + 1);
  }
  return false;
}

bool is_all_zero_bits(Rewriter& rw, ValueId id) {
  const auto is_zero = [](const Literal* fill) {
    return fill != nullptr && fill->bytes && fill->bytes->find_first_not_of('\0') == std::string_view::npos;
  };
  if (const Node* filled = rw.producer(id, "ConstantOfShape"))
    return filled->attributes.empty() || is_zero(filled->attributes[0].literal);
  const Node* expanded = rw.producer(id, "Expand");
  return is_zero(rw.literal(expanded != nullptr ? rw.input(*expanded, 0) : id));
}

}  // namespace

// x[:, :n] = y is exported as a ScatterND to a grid of every index. If the grid covers x, the result is y.
bool drop_whole_scatter(Rewriter& rw, const Node& node) {
  const Node* grid = rw.producer(node.input(1), "Concat");
  if (grid == nullptr || rw.op(node).word("reduction", "none") != "none") return false;
  const Shape shape = shape_of(rw, node.input(0));
  const std::size_t depth = grid->inputs.size();
  if (depth > shape.size() || !same_shape(shape, shape_of(rw, node.input(2)))) return false;
  Dims part(shape.first(depth));
  part.push_back(1);
  for (std::size_t axis = 0; axis < depth; ++axis) {
    const ValueId indices = rw.input(*grid, axis);
    const Dim stride = product(Shape(part).subspan(axis + 1));
    if (!same_shape(shape_of(rw, indices), part) || !counts_up(rw, indices, shape[axis], stride)) return false;
  }
  part.back() = depth;
  return same_shape(shape_of(rw, node.input(1)), part) && rw.replace(node, node.input(2), Gain::Some);
}

// A recurrent layer starts from zeros if it is given no state.
bool drop_zero_state(Rewriter& rw, const Node& node) {
  Op op = rw.op(node);
  const Dim directions = op.shape(1)[0];
  const Dim hidden = op.shape(2)[2];
  const Dims state =
      op.flag("layout") ? Dims{op.shape(0)[0], directions, hidden} : Dims{directions, op.shape(0)[1], hidden};
  SmallVector<ValueId, 8> inputs(node.inputs);
  for (std::size_t i = 5; i < std::min<std::size_t>(inputs.size(), 7); ++i) {
    if (op.has(i) && is_all_zero_bits(rw, inputs[i]) && same_shape(op.shape(i), state)) inputs[i] = kAbsent;
  }
  if (std::ranges::equal(inputs, node.inputs)) return false;
  while (inputs.back() == kAbsent) inputs.pop_back();
  SmallVector<ValueId> outputs{rw.emit(node.op_type, inputs, node.attributes)};
  while (outputs.size() < node.outputs.size()) outputs.push_back(rw.add_output());
  return rw.replace(std::array{&node}, outputs, Gain::NoLoss);
}

}  // namespace slicewise::rewrite
