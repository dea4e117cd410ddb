// Slices, and the Concat and Split that they meet.
#include "ops/families/slicing.h"
#include "rewrite/rewrites.h"
#include "slice/bounds.h"

namespace slicewise::rewrite {
namespace {

constexpr std::size_t kMostSiblings = 256;
// Past this many, the operand that a Slice reads is found by bisection.
constexpr std::size_t kMostTriedOperands = 16;
// A chain of Concats is merged link by link, so each link copies all the operands before it.
constexpr std::size_t kMostMergedOperands = 128;
constexpr std::string_view kIrregular = "an empty operand may have other dims than the rest";

SmallVector<Cut, 4> cuts_of(Rewriter& rw, const Piece& piece) {
  const Shape shape = shape_of(rw, piece.source);
  SmallVector<Cut, 4> cuts;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!is_whole(piece.windows[axis], shape[axis])) cuts.push_back({axis, shape[axis], piece.windows[axis]});
  }
  return cuts;
}

bool replace_by_piece(Rewriter& rw, const Node& node, const Piece& piece, Gain gain) {
  const auto sliced = emit_piece(rw, piece);
  if (!sliced) return rw.decline("no bounds give the same elements at every size");
  return rw.replace(node, *sliced, gain);
}

// The window on the part of its axis that starts at `offset`, if it lies within that part.
std::optional<Window> within(const Window& window, Dim offset, Dim size) {
  const Window moved{window.start - offset, window.step, window.count};
  const Condition is_empty = at_most(window.count, 0);
  for (const Dim index : {moved.start, moved.last()}) {
    if (!proves_any({is_empty, at_least(index, 0)}) || !proves_any({is_empty, less(index, size)})) return std::nullopt;
  }
  return moved;
}

std::size_t axis_of(Rewriter& rw, const Node& concat) {
  // Not through an Op, which would look at each of what may be thousands of operands.
  const std::int64_t axis = concat.attribute("axis")->integer;
  return static_cast<std::size_t>(axis < 0 ? axis + std::ssize(shape_of(rw, concat.output(0))) : axis);
}

// An empty operand may have other dims; such a Concat is left alone.
bool is_regular(Rewriter& rw, const Node& concat, std::size_t axis) {
  const Shape whole = shape_of(rw, concat.output(0));
  return std::ranges::all_of(concat.inputs, [&](ValueId id) {
    const Shape part = shape_of(rw, rw.uses.resolve(id));
    return part.size() == whole.size() && same_shape(part.first(axis), whole.first(axis)) &&
           same_shape(part.subspan(axis + 1), whole.subspan(axis + 1));
  });
}

ValueId emit_concat(Rewriter& rw, std::span<const ValueId> parts, std::size_t axis) {
  return parts.size() == 1
             ? parts[0]
             : rw.emit("Concat", parts, std::array{int_attribute("axis", static_cast<std::int64_t>(axis))});
}

// Kept, since a Concat of many operands often has as many Slices.
const std::vector<Dim>& offsets_of(Rewriter& rw, const Node& concat, std::size_t axis) {
  if (const auto known = rw.index.concat_offsets.find(&concat); known != rw.index.concat_offsets.end())
    return known->second;
  std::vector<Dim> offsets;
  if (is_regular(rw, concat, axis)) {
    offsets.emplace_back(0);
    for (const ValueId id : concat.inputs) offsets.push_back(offsets.back() + shape_of(rw, rw.uses.resolve(id))[axis]);
  }
  return rw.index.concat_offsets[&concat] = std::move(offsets);
}

bool slice_an_operand(Rewriter& rw, const Node& node, Piece piece, const Node& concat) {
  const std::size_t axis = axis_of(rw, concat);
  const std::vector<Dim>& offsets = offsets_of(rw, concat, axis);
  const Window& whole = piece.windows[axis];
  const auto is_passed = [&](Dim end) { return proves(at_most(end, whole.start)); };
  const auto ends = std::span(offsets).subspan(std::min<std::size_t>(offsets.size(), 1));
  const bool is_long = ends.size() > kMostTriedOperands;
  const auto first =
      is_long ? static_cast<std::size_t>(std::ranges::partition_point(ends, is_passed) - ends.begin()) : 0;
  std::optional<Window> window;
  for (std::size_t i = first; !window && i < std::min(ends.size(), first + kMostTriedOperands); ++i) {
    piece.source = rw.input(concat, i);
    window = within(whole, offsets[i], shape_of(rw, piece.source)[axis]);
  }
  // What is proven inside a subgraph may not hold outside it.
  if (rw.model[concat.output(0)].graph != rw.model[node.output(0)].graph) rw.index.concat_offsets.erase(&concat);
  if (!window) return rw.decline("it is not known to lie within one operand of the Concat");
  piece.windows[axis] = *window;
  return replace_by_piece(rw, node, piece, Gain::NoLoss);
}

bool slice_before_padding(Rewriter& rw, const Node& node, Piece piece, const Node& pad) {
  Op op = rw.op(pad);
  const auto amounts = rules::pad_amounts(op);
  piece.source = rw.input(pad, 0);
  for (std::size_t axis = 0; axis < amounts.size(); ++axis) {
    const auto window = within(piece.windows[axis], amounts[axis].first, op.shape(0)[axis]);
    if (!window) return rw.decline("it may take some of the padding");
    piece.windows[axis] = *window;
  }
  return replace_by_piece(rw, node, piece, Gain::NoLoss);
}

// Cutting a repeated axis is repeating it less; any other cut moves before the Expand.
bool slice_before_expanding(Rewriter& rw, const Node& node, const Piece& piece, const Node& expand) {
  Piece inner{rw.input(expand, 0), {}, piece.hints};
  const Shape from = shape_of(rw, inner.source);
  const Shape whole = shape_of(rw, piece.source).last(from.size());
  for (std::size_t i = 0; i < from.size(); ++i) {
    if (from[i] != 1 && !proves_equal(from[i], whole[i]))
      return rw.decline("the Expand repeats an axis at some sizes only");
    inner.windows.push_back(from[i] == 1 ? Window{0, 1, 1} : piece.windows[piece.windows.size() - from.size() + i]);
  }
  const Shape result = shape_of(rw, node.output(0));
  if (cuts_of(rw, inner).empty()) {
    const auto expanded = emit_expand(rw, inner.source, result);
    if (!expanded) return rw.decline("its shape cannot be computed from sizes");
    return rw.replace(node, *expanded, Gain::NoLoss);
  }
  if (!std::ranges::equal(inner.windows, result, proves_equal, &Window::count))
    return rw.decline("the Expand would still be needed");
  return replace_by_piece(rw, node, inner, Gain::NoLoss);
}

// The two as one, if the second carries on where the first ends.
std::optional<Piece> joined(const Piece& first, const Piece& second, std::size_t axis) {
  if (first.source != second.source) return std::nullopt;
  for (std::size_t i = 0; i < first.windows.size(); ++i) {
    if (i != axis && !same_elements(first.windows[i], second.windows[i])) return std::nullopt;
  }
  const Window& a = first.windows[axis];
  const Window& b = second.windows[axis];
  if (a.step != b.step || !proves_any({at_most(b.count, 0), equal(b.start, a.at(a.count))})) return std::nullopt;
  Piece both = first;
  both.windows[axis].count = shorten(a.count + b.count);
  both.hints.append(second.hints);
  return both;
}

}  // namespace

std::optional<Piece> piece_of(Rewriter& rw, ValueId id) {
  const Node* node = rw.producer(id);
  if (node == nullptr || (!node->is("Slice") && !node->is("Split")) || !rw.knowledge[rw.input(*node, 0)].ranked)
    return std::nullopt;
  Op op = rw.op(*node);
  Piece piece{rw.input(*node, 0), rules::whole_windows(op.shape(0))};
  if (node->is("Split")) {
    const auto [axis, windows] = rules::split_windows(op);
    piece.windows[axis] =
        windows[static_cast<std::size_t>(std::ranges::find(node->outputs, id) - node->outputs.begin())];
    return piece;
  }
  piece.windows = rules::slice_windows(op);
  for (const rules::AxisBounds& bounds : rules::slice_bounds(op)) piece.hints.append(Dims{bounds.start, bounds.end});
  return piece;
}

ValueId emit_slice(Rewriter& rw, ValueId source, std::span<const ValueId> operands) {
  SmallVector<ValueId> inputs{source};
  SmallVector<Attribute, 3> attributes;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Tensor operand = rw.tensor(operands[i]);
    const auto numbers = operand.has_integers() ? as_constants(operand.values) : std::nullopt;
    if (i == 3 && numbers && std::ranges::count(*numbers, 1) == std::ssize(*numbers)) break;
    if (rw.opset() >= 10) {
      inputs.push_back(operands[i]);
      continue;
    }
    // Before opset 10 the bounds are attributes, and there are no steps.
    if (!numbers || i == 3) throw Undetermined();
    attributes.push_back(ints_attribute(rw.model.arena, std::array{"starts", "ends", "axes"}[i], *numbers));
  }
  return rw.emit("Slice", inputs, attributes);
}

std::optional<ValueId> emit_piece(Rewriter& rw, const Piece& piece) {
  const auto cuts = cuts_of(rw, piece);
  if (cuts.empty()) return piece.source;
  if (cuts.size() > 1 && rw.settings.lowering.single_axis) return std::nullopt;
  std::array<Dims, 4> lists;
  for (const Cut& cut : cuts) {
    const auto bounds = find_bounds(cut, piece.hints);
    if (!bounds || !allows_step(rw.settings.lowering, bounds->step)) return std::nullopt;
    const std::array<Dim, 4> row{bounds->closed_start(), bounds->closed_stop(), cut.axis, bounds->step};
    for (std::size_t i = 0; i < row.size(); ++i) lists[i].push_back(row[i]);
  }
  SmallVector<ValueId> operands;
  for (const Dims& list : lists) {
    const auto built = build_sizes(rw, list);
    if (!built) return std::nullopt;
    operands.push_back(*built);
  }
  return emit_slice(rw, piece.source, operands);
}

// x[:n-1] -> x[:-1], where the two are equal at every size.
bool use_constant_bounds(Rewriter& rw, const Node& node) {
  auto piece = piece_of(rw, node.output(0));
  if (!piece || as_constants(piece->hints))
    return rw.decline("its bounds are constant, or its input's rank is not known");
  piece->hints.erase(std::remove_if(piece->hints.begin(), piece->hints.end(), std::not_fn(&Dim::is_constant)),
                     piece->hints.end());
  const auto has_constant_bounds = [&](const Cut& cut) {
    const auto bounds = find_bounds(cut, piece->hints);
    return bounds && bounds->is_constant();
  };
  if (!std::ranges::all_of(cuts_of(rw, *piece), has_constant_bounds))
    return rw.decline("no constant bounds give the same elements at every size");
  return replace_by_piece(rw, node, *piece, Gain::NoLoss);
}

// Clamped windows compose exactly. It holds only if bounds can be found that clamp to the composed window.
bool merge_slices(Rewriter& rw, const Node& node) {
  auto piece = piece_of(rw, node.input(0)) ? piece_of(rw, node.output(0)) : std::nullopt;
  if (!piece) return rw.decline("it reads no Slice or Split");
  // Three may merge where two do not.
  for (int depth = 0; depth < 4; ++depth) {
    const auto inner = piece_of(rw, piece->source);
    if (!inner) break;
    for (std::size_t axis = 0; axis < inner->windows.size(); ++axis)
      piece->windows[axis] = inner->windows[axis].then(piece->windows[axis]);
    piece->source = inner->source;
    piece->hints.append(inner->hints);
    if (replace_by_piece(rw, node, *piece, Gain::Some)) return true;
  }
  return rw.decline("no single Slice gives the same elements at every size with fewer nodes");
}

bool slice_the_source(Rewriter& rw, const Node& node) {
  const Node* inner = rw.producer(node.input(0));
  if (inner == nullptr || (!inner->is("Concat") && !inner->is("Pad") && !inner->is("Expand")))
    return rw.decline("it reads no Concat, Pad or Expand");
  const auto piece = piece_of(rw, node.output(0));
  if (!piece) return rw.decline("its input's rank is not known");
  if (inner->is("Concat")) return slice_an_operand(rw, node, *piece, *inner);
  return inner->is("Pad") ? slice_before_padding(rw, node, *piece, *inner)
                          : slice_before_expanding(rw, node, *piece, *inner);
}

// The slice that completes a tiling of one axis turns all of them into a Split.
bool slices_to_split(Rewriter& rw, const Node& node) {
  const auto siblings = rw.index.slices.find(node.input(0));
  if (rw.settings.lowering.split_as_slices || siblings == rw.index.slices.end() ||
      siblings->second.size() > kMostSiblings)
    return rw.decline("its input has no other slices or too many, or Split is lowered");
  const auto only_cut = [&](const Node& slice) -> std::optional<Cut> {
    const auto piece = rw.uses.is_removed(slice) || rw.model[slice.output(0)].graph != rw.model[node.output(0)].graph
                           ? std::nullopt
                           : piece_of(rw, slice.output(0));
    const auto cuts = piece ? cuts_of(rw, *piece) : SmallVector<Cut, 4>();
    const bool is_tile = cuts.size() == 1 && cuts[0].window.step == 1 && cuts[0].window.count.constant() > 0;
    return is_tile ? std::optional(cuts[0]) : std::nullopt;
  };
  const auto own = only_cut(node);
  if (!own || !own->size.is_constant()) return rw.decline("it is no run of fixed length on one axis of fixed size");
  HashMap<Dim, std::pair<const Node*, Dim>> by_start;
  by_start[own->window.start] = {&node, own->window.count};
  for (const Node* other : siblings->second) {
    if (const auto cut = only_cut(*other); cut && cut->axis == own->axis)
      by_start.try_emplace(cut->window.start, other, cut->window.count);
  }
  SmallVector<const Node*> tiles;
  Integers lengths;
  for (Dim at = 0; at != own->size; at = at + lengths.back()) {
    if (!by_start.contains(at)) return rw.decline("the slices of its input do not tile the axis");
    tiles.push_back(by_start[at].first);
    lengths.push_back(by_start[at].second.offset());
  }
  if (!contains(tiles, &node)) return rw.decline("other slices tile the axis without it");
  SmallVector<ValueId> outputs{rw.emit_with_list("Split", node.input(0), "split", lengths, 13,
                                                 {int_attribute("axis", static_cast<std::int64_t>(own->axis))})};
  while (outputs.size() < tiles.size()) outputs.push_back(rw.add_output());
  return rw.replace(tiles, outputs, Gain::Some);
}

bool join_adjacent_slices(Rewriter& rw, const Node& node) {
  if (std::ranges::none_of(node.inputs, [&](ValueId id) {
        return rw.producer(id, "Slice") != nullptr || rw.producer(id, "Split") != nullptr;
      }))
    return rw.decline("it reads no Slice or Split");
  const std::size_t axis = axis_of(rw, node);
  SmallVector<ValueId> parts;
  for (std::size_t i = 0; i < node.inputs.size();) {
    auto run = piece_of(rw, node.inputs[i]);
    std::size_t end = i + 1;
    for (; run && end < node.inputs.size(); ++end) {
      const auto next = piece_of(rw, node.inputs[end]);
      const auto longer = next ? joined(*run, *next, axis) : std::nullopt;
      if (!longer) break;
      run = longer;
    }
    const auto merged = end > i + 1 ? emit_piece(rw, *run) : std::nullopt;
    parts.push_back(merged.value_or(node.inputs[i]));
    i = merged ? end : i + 1;
  }
  if (parts.size() == node.inputs.size()) return rw.decline("no operand carries on where the one before it ends");
  if (!is_regular(rw, node, axis)) return rw.decline(kIrregular);
  return rw.replace(node, emit_concat(rw, parts, axis), Gain::Some);
}

// Drops empty operands, and takes in those of a Concat on the same axis that nothing else reads.
bool tidy_concat(Rewriter& rw, const Node& node) {
  const std::size_t axis = axis_of(rw, node);
  SmallVector<ValueId> parts;
  for (const ValueId id : node.inputs) {
    const Node* inner = rw.uses.count(id) == 1 ? rw.producer(id, "Concat") : nullptr;
    const bool has_room = inner != nullptr && inner->inputs.size() < kMostMergedOperands;
    if (has_room && !rw.uses.is_guard(*inner) && axis_of(rw, *inner) == axis && is_regular(rw, *inner, axis)) {
      for (const ValueId operand : inner->inputs) parts.push_back(rw.uses.resolve(operand));
    } else if (!proves(at_most(shape_of(rw, id)[axis], 0))) {
      parts.push_back(id);
    }
  }
  if (parts.empty()) parts.push_back(node.inputs[0]);
  if (std::ranges::equal(parts, node.inputs)) return rw.decline("no operand is empty, or a Concat that could go");
  if (!is_regular(rw, node, axis)) return rw.decline(kIrregular);
  return rw.replace(node, emit_concat(rw, parts, axis), Gain::NoLoss);
}

}  // namespace slicewise::rewrite
