// What is done to every piece of a Split is done once, before it.
#include "ops/families/slicing.h"
#include "ops/values.h"
#include "rewrite/rewrites.h"

namespace slicewise::rewrite {
namespace {

// A Split whose pieces each have one reader.
struct Fan {
  ValueId source = kAbsent;
  std::size_t axis = 0;
  Integers lengths;
  SmallVector<const Node*> readers;
};

std::optional<Fan> fan_of(Rewriter& rw, const Node& node) {
  const Node* split = rw.editable_producer(node.input(0));
  if (split == nullptr || !split->is("Split") || split->outputs.size() < 2) return std::nullopt;
  Op op = rw.op(*split);
  const auto [axis, windows] = rules::split_windows(op);
  Fan fan{rw.input(*split, 0), axis};
  for (std::size_t i = 0; i < windows.size(); ++i) {
    const Node* reader = rw.only_reader(split->outputs[i]);
    if (reader == nullptr || !rw.is_editable(*reader) || rw.input(*reader, 0) != split->outputs[i]) return std::nullopt;
    if (windows[i].count.constant() < 1 || (reader != &node && !rw.is_visited(reader->output(0)))) return std::nullopt;
    fan.readers.push_back(reader);
    fan.lengths.push_back(windows[i].count.offset());
  }
  return fan;
}

// The last axis on which these views of the pieces could be joined to give a view of the whole.
std::optional<std::size_t> joining_axis(std::span<const Shape> shapes, Dim outer) {
  for (std::size_t axis = shapes[0].size(); axis-- > 0;) {
    const auto fits = [&](Shape shape) {
      return shape.size() == shapes[0].size() && shape[axis].constant() > 0 &&
             same_shape(shape.first(axis), shapes[0].first(axis)) &&
             same_shape(shape.subspan(axis + 1), shapes[0].subspan(axis + 1));
    };
    if (proves_equal(product(shapes[0].first(axis)), outer) && std::ranges::all_of(shapes, fits)) return axis;
  }
  return std::nullopt;
}

// Replaces the nodes, which view consecutive pieces of an axis, by one view and a Split.
bool replace_by_split_view(Rewriter& rw, ValueId source, std::size_t axis, std::span<const Node* const> nodes,
                           Gain gain) {
  SmallVector<Shape> shapes;
  for (const Node* node : nodes) shapes.push_back(shape_of(rw, node->output(0)));
  const Shape from = shape_of(rw, source);
  // Among empty tensors, equal volumes say nothing of the order.
  const auto joined = as_constants(from.subspan(axis)) && !contains(from, Dim(0))
                          ? joining_axis(shapes, product(from.first(axis)))
                          : std::nullopt;
  if (!joined) return rw.decline("the views of the pieces do not fit together");
  Dims whole(shapes[0]);
  Integers lengths;
  whole[*joined] = 0;
  for (const Shape shape : shapes) {
    lengths.push_back(shape[*joined].offset());
    whole[*joined] = whole[*joined] + shape[*joined];
  }
  const auto view = product(Shape(whole).subspan(*joined)) == product(from.subspan(axis))
                        ? emit_constant_view(rw, source, whole)
                        : std::nullopt;
  if (!view) return rw.decline("the view of the whole has no constant target");
  return rw.replace(nodes, emit_split(rw, *view, *joined, lengths), gain);
}

bool transpose_before_split(Rewriter& rw, const Fan& fan) {
  SmallVector<Integers> orders;
  for (const Node* reader : fan.readers) orders.push_back(permutation_of(rw, *reader));
  const Integers common =
      std::ranges::max(orders, {}, [&](const Integers& order) { return std::ranges::count(orders, order); });
  const auto place_of = [&](std::int64_t axis) { return std::ranges::find(common, axis) - common.begin(); };
  const ValueId whole = emit_transpose(rw, fan.source, common);
  auto pieces =
      emit_split(rw, whole, static_cast<std::size_t>(place_of(static_cast<std::int64_t>(fan.axis))), fan.lengths);
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    for (std::int64_t& axis : orders[i]) axis = place_of(axis);
    // Only a swap of the last two axes is left over, since a product can read that as it is.
    Integers leading(orders[i].begin(), orders[i].end() - std::min<std::ptrdiff_t>(2, std::ssize(orders[i])));
    if (!std::ranges::equal(leading, std::views::iota(std::int64_t{0}, std::ssize(leading))))
      return rw.decline("the pieces are transposed in different ways");
    pieces[i] = emit_transpose(rw, pieces[i], orders[i]);
  }
  return rw.replace(fan.readers, pieces, Gain::Some);
}

// Each piece gets a bias of its own along the axis.
bool add_before_split(Rewriter& rw, const Fan& fan) {
  SmallVector<ValueId> biases;
  const std::size_t from_end = shape_of(rw, fan.source).size() - fan.axis;
  for (std::size_t i = 0; i < fan.readers.size(); ++i) {
    const ValueId bias = rw.input(*fan.readers[i], 1);
    const Shape piece = shape_of(rw, rw.input(*fan.readers[i], 0));
    if (rw.weights(bias) == nullptr || !std::ranges::equal(shape_of(rw, bias), piece.last(from_end)))
      return rw.decline("not every piece has a constant of its own length");
    biases.push_back(bias);
  }
  const ValueId joined = rw.emit("Concat", biases, std::array{int_attribute("axis", 0)});
  const ValueId whole = rw.emit(fan.readers[0]->op_type, {fan.source, joined});
  return rw.replace(fan.readers, emit_split(rw, whole, fan.axis, fan.lengths), Gain::Some);
}

}  // namespace

SmallVector<ValueId> emit_split(Rewriter& rw, ValueId source, std::size_t axis, std::span<const std::int64_t> lengths) {
  const Attribute on_axis = int_attribute("axis", static_cast<std::int64_t>(axis));
  SmallVector<ValueId> pieces{rw.emit_with_list("Split", source, "split", lengths, 13, {on_axis})};
  while (pieces.size() < lengths.size()) pieces.push_back(rw.add_output());
  return pieces;
}

bool hoist_above_split(Rewriter& rw, const Node& node) {
  const auto fan = rw.settings.lowering.split_as_slices ? std::nullopt : fan_of(rw, node);
  if (!fan) return rw.decline("it is not the last reader of a Split whose pieces each have one");
  const auto all = [&](const auto& test) { return std::ranges::all_of(fan->readers, test); };
  if (all([](const Node* reader) { return has_trait(*reader, kKeepsOrder); }))
    return replace_by_split_view(rw, fan->source, fan->axis, fan->readers, Gain::Some);
  if (!all([&](const Node* reader) { return reader->op_type == node.op_type; }))
    return rw.decline("the pieces have different readers");
  return node.is("Transpose") ? transpose_before_split(rw, *fan) : add_before_split(rw, *fan);
}

// x[0], x[1], x[2] -> one view and a Split.
bool unstack_by_split(Rewriter& rw, const Node& node) {
  const ValueId source = node.input(0);
  const Shape from = shape_of(rw, source);
  const std::size_t axis = rw.op(node).axis(rw.op(node).integer("axis", 0), from.size());
  const bool may_unstack =
      from[axis] == rw.uses.count(source) && from[axis] != 1 && !rw.settings.lowering.split_as_slices;
  const auto readers = may_unstack && !rw.knowledge[source].has_values ? rw.readers(source) : std::nullopt;
  if (!readers) return rw.decline("its data is not read once for each index");
  SmallVector<const Node*> by_index(readers->size(), nullptr);
  for (const Node* reader : *readers) {
    const Literal* index = reader->is("Gather") && rw.is_editable(*reader) ? rw.literal(rw.input(*reader, 1)) : nullptr;
    const bool is_known = reader == &node || rw.is_visited(reader->output(0));
    if (index == nullptr || !index->dims.empty() || !is_known || !same_attributes(*reader, node))
      return rw.decline("its data has other readers than Gathers of one index");
    const auto place = static_cast<std::size_t>(wrap_index(index->integer_at(0), from[axis]).offset());
    if (place < by_index.size()) by_index[place] = reader;
  }
  if (contains(by_index, nullptr) || from[axis] != by_index.size()) return rw.decline("some index is not read");
  return replace_by_split_view(rw, source, axis, by_index, Gain::Some);
}

}  // namespace slicewise::rewrite
