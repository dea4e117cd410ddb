// A sequence whose items are known only carries tensors from the nodes that make them to those that read them.
#include "rewrite/exact/plain_forms.h"

namespace slicewise::rewrite {
namespace {

// Each reader follows the sequence back to its start, so the time is quadratic in this.
constexpr std::size_t kLongestSequence = 1024;

// A tensor, or a piece of a SplitToSequence.
struct Item {
  ValueId value = kAbsent;
  const Node* split = nullptr;
  std::size_t piece = 0;
  Dims shape;
};

using SequenceItems = std::vector<Item>;

Item tensor_item(Rewriter& rw, ValueId id) { return {.value = id, .shape = Dims(rw.tensor(id).shape)}; }

std::optional<SequenceItems> pieces_of_split(Rewriter& rw, const Node& split) {
  const Tensor whole = rw.tensor(split.output(0));
  if (whole.sequence == nullptr || !rw.knowledge[rw.input(split, 0)].ranked) return std::nullopt;
  const auto count = small_volume(Dims{whole.sequence->length}, kLongestSequence);
  if (!count || (split.input(1) != kAbsent && !whole.sequence->items)) return std::nullopt;
  SequenceItems items;
  for (std::size_t i = 0; i < *count; ++i) {
    const Shape shape = whole.sequence->items ? (*whole.sequence->items)[i].shape : whole.shape;
    items.push_back({.split = &split, .piece = i, .shape = Dims(shape)});
  }
  return items;
}

// The place that operand `i` names, the last of `places` if it is absent.
std::optional<std::ptrdiff_t> place_in(Rewriter& rw, const Node& node, std::size_t i, std::size_t length,
                                       std::size_t places) {
  Dim place = Dim(places) - 1;
  if (node.input(i) != kAbsent) {
    const Tensor position = rw.tensor(rw.input(node, i));
    if (!position.has_integers() || position.values.size() != 1) return std::nullopt;
    place = wrap_index(position.values[0], length);
  }
  const std::int64_t number = place.constant().value_or(-1);
  return number >= 0 && std::cmp_less(number, places) ? std::optional(number) : std::nullopt;
}

std::optional<SequenceItems> items_in(Rewriter& rw, ValueId sequence) {
  std::vector<const Node*> edits;
  const Node* start = rw.producer(sequence);
  while (start != nullptr && (start->is("SequenceInsert") || start->is("SequenceErase"))) {
    if (edits.size() == kLongestSequence) return std::nullopt;
    edits.push_back(start);
    start = rw.producer(start->input(0));
  }
  if (start == nullptr) return std::nullopt;
  std::optional<SequenceItems> items;
  if (start->is("SplitToSequence")) {
    items = pieces_of_split(rw, *start);
  } else if (start->is("SequenceConstruct") || start->is("SequenceEmpty")) {
    items.emplace();
    for (const ValueId id : start->inputs) items->push_back(tensor_item(rw, rw.uses.resolve(id)));
  }
  if (!items) return std::nullopt;
  for (const Node* edit : std::views::reverse(edits)) {
    const std::size_t length = items->size();
    const bool inserts = edit->is("SequenceInsert");
    const auto place = inserts ? place_in(rw, *edit, 2, length, length + 1) : place_in(rw, *edit, 1, length, length);
    if (!place) return std::nullopt;
    if (inserts) {
      items->insert(items->begin() + *place, tensor_item(rw, rw.input(*edit, 1)));
    } else {
      items->erase(items->begin() + *place);
    }
  }
  return items;
}

// Drafts items. All readers of a SplitToSequence draft the same Split, and those are merged afterwards.
class ItemDrafter {
 public:
  explicit ItemDrafter(Rewriter& rewriter) : rw_(rewriter) {}

  ValueId draft(const Item& item) {
    if (item.split == nullptr) return item.value;
    Op op = rw_.op(*item.split);
    const std::size_t axis = op.axis(op.integer("axis", 0), op.shape(0).size());
    const Attribute along = int_attribute("axis", static_cast<std::int64_t>(axis));
    const ValueId source = rw_.input(*item.split, 0);
    if (item.shape.size() < op.shape(0).size())
      return rw_.emit("Gather", {source, rw_.constant(Dims{item.piece}, true)}, {along});
    if (pieces_.empty()) draft_split(*item.split, axis, along);
    return pieces_[item.piece];
  }

 private:
  void draft_split(const Node& split, std::size_t axis, const Attribute& along) {
    const SequenceItems items = pieces_of_split(rw_, split).value();
    Dims lengths;
    for (const Item& item : items) lengths.push_back(simplify(item.shape[axis]));
    const ValueId source = rw_.input(split, 0);
    if (const auto numbers = as_constants(lengths)) {
      pieces_.push_back(rw_.emit_with_list("Split", source, "split", *numbers, 13, {along}));
    } else {
      const Tensor given = rw_.tensor(rw_.input(split, 1));
      const bool is_list = given.dtype == DType::Int64 && given.shape.size() == 1;
      const auto list = is_list ? rw_.input(split, 1) : build_sizes(rw_, lengths);
      if (!list || rw_.opset() < 13) throw Undetermined();
      pieces_.push_back(rw_.emit("Split", {source, *list}, {along}));
    }
    while (pieces_.size() < items.size()) pieces_.push_back(rw_.add_output());
  }

  Rewriter& rw_;
  SmallVector<ValueId> pieces_;  // A sequence starts at one node, so there is one Split at most.
};

Gain gain_for_sequences(const Rewriter& rw) { return rw.settings.lowering.no_sequences ? Gain::Any : Gain::NoLoss; }

bool concatenate_items(Rewriter& rw, const Node& node, const SequenceItems& items) {
  Op op = rw.op(node);
  const Shape result = shape_of(rw, node.output(0));
  const std::size_t axis = op.axis(op.integer("axis"), result.size());
  const bool stacks = op.flag("new_axis");
  const Shape before = result.first(axis);
  const Shape after = result.subspan(axis + 1);
  const auto fits = [&](const Item& item) {
    const Shape shape = item.shape;
    return (item.split != nullptr || rw.knowledge[item.value].ranked) &&
           shape.size() + std::size_t{stacks} == result.size() && same_shape(shape.first(axis), before) &&
           same_shape(shape.last(after.size()), after);
  };
  if (items.empty() || !std::ranges::all_of(items, fits)) return rw.decline("its items may differ in their other dims");
  const auto join_items = [&](bool adds_axes) {
    ItemDrafter drafter(rw);
    SmallVector<ValueId> parts;
    const Integers axes{static_cast<std::int64_t>(axis)};
    for (const Item& item : items) {
      const ValueId part = drafter.draft(item);
      parts.push_back(adds_axes ? rw.emit_with_list("Unsqueeze", part, "axes", axes, 13) : part);
    }
    return parts.size() == 1 ? parts[0] : rw.emit("Concat", parts, std::array{int_attribute("axis", axes[0])});
  };
  // To stack is to join along the next axis and then part it, which takes two nodes however many items there are.
  if (stacks && !after.empty() && items.size() > 1) {
    Dims flat(items[0].shape);
    flat[axis] = flat[axis] * items.size();
    const auto stacked = emit_reshaped(rw, join_items(false), flat, result);
    if (stacked && rw.replace(node, *stacked, gain_for_sequences(rw))) return true;
    rw.discard();
  }
  return rw.replace(node, join_items(stacks), gain_for_sequences(rw));
}

}  // namespace

bool read_through_sequence(Rewriter& rw, const Node& node) {
  const auto items = items_in(rw, node.input(0));
  if (!items) return rw.decline("the sequence's items are not known one by one");
  if (node.is("SequenceLength")) return rw.replace(node, rw.constant(Dims{items->size()}, true), Gain::Some);
  if (node.is("ConcatFromSequence")) return concatenate_items(rw, node, *items);
  const auto place = place_in(rw, node, 1, items->size(), items->size());
  if (!place) return rw.decline("its position is not a constant");
  return rw.replace(node, ItemDrafter(rw).draft((*items)[static_cast<std::size_t>(*place)]), gain_for_sequences(rw));
}

}  // namespace slicewise::rewrite
