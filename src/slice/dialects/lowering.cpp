#include "slice/dialects/lowering.h"

namespace slicewise::dialects {

Lowering::Lowering(const Selection& whole) : selection(whole), hints_(whole.hints) {
  for (std::size_t axis = 0; axis < whole.windows.size(); ++axis) {
    Cut cut{axis, whole.input_shape[axis], whole.windows[axis]};
    if (proves(at_most(cut.window.count, 1))) cut.window.step = 1;
    if (!is_whole(cut.window, cut.size)) cuts.push_back(cut);
  }
  // Between two kept axes, a dropped axis can stay as a new one.
  int next = 0;
  for (std::size_t i = 0; i <= whole.axes.size(); ++i) {
    const auto later = std::span(whole.axes).subspan(i);
    const auto kept = std::ranges::find_if(later, [](const Selection::Axis& axis) { return axis.source >= 0; });
    const int limit = kept != later.end() ? kept->source : static_cast<int>(whole.windows.size());
    if (kept != later.begin()) {
      if (next < limit) {
        ++next;
      } else {
        inserted.push_back(i);
      }
      continue;
    }
    for (; next < limit; ++next) dropped.emplace_back(next);
    ++next;
  }
}

void Lowering::flip_backward_cuts(std::string_view name, std::string_view parameter) {
  List axes;
  for (Cut& cut : cuts) {
    const auto backward = decide(less(cut.window.step, 0));
    if (!backward)
      fail("this dialect has only forward steps, and the sign of the step {} is unknown; assume it", cut.window.step);
    if (!*backward) continue;
    cut.window = mirrored(cut);
    axes.emplace_back(cut.axis);
  }
  if (axes.empty()) return;
  for (const Dim hint : selection.hints) hints_.push_back(-1 - hint);
  std::erase_if(cuts, [](const Cut& cut) { return is_whole(cut.window, cut.size); });
  add(name, {{std::string(parameter), axes}});
}

bool Lowering::has_steps() const {
  return std::ranges::any_of(cuts, [](const Cut& cut) { return cut.window.step != 1; });
}

Bounds Lowering::not_reversed(const Cut& cut) const {
  const Bounds bounds = clamped(cut);
  const Dim distance = clamped_start(cut.size, bounds.closed_stop(), bounds.step) -
                       clamped_start(cut.size, bounds.closed_start(), bounds.step);
  return proves(at_least(select(greater(bounds.step, 0), distance, -distance), 0)) ? bounds : inside_bounds(cut);
}

Columns Lowering::columns(const std::function<Bounds(const Cut&)>& bounds) const {
  Columns lists;
  for (const Cut& cut : cuts) {
    const Bounds each = bounds(cut);
    lists.axes.emplace_back(cut.axis);
    lists.starts.push_back(each.closed_start());
    lists.stops.push_back(each.closed_stop());
    lists.steps.push_back(each.step);
  }
  return lists;
}

std::vector<Cut> Lowering::all_cuts() const {
  std::vector<Cut> all;
  for (const Dim size : selection.input_shape) all.push_back({all.size(), size, {0, 1, size}});
  for (const Cut& cut : cuts) all[cut.axis] = cut;
  return all;
}

Operations Lowering::finish(const Reshaping& reshaping) {
  const List shape = selection.shape();
  const std::size_t steps = std::size_t{!dropped.empty()} +
                            (reshaping.unsqueezes_one_axis ? inserted.size() : std::size_t{!inserted.empty()});
  // In a reshape, 0 may mean "copy this dim".
  const bool is_plain = std::ranges::all_of(shape, [](Dim dim) { return dim.is_constant() && dim != 0; });
  if (!reshaping.reshape.empty() && (reshaping.squeeze.empty() ? steps > 0 : steps > 1 && is_plain)) {
    add(reshaping.reshape, {{std::string(reshaping.shape), shape}});
    return operations;
  }
  const std::string axes(reshaping.axes);
  if (!dropped.empty()) add(reshaping.squeeze, {{axes, dropped}});
  if (!reshaping.unsqueezes_one_axis && !inserted.empty()) add(reshaping.unsqueeze, {{axes, inserted}});
  for (const Dim axis : reshaping.unsqueezes_one_axis ? inserted : List()) add(reshaping.unsqueeze, {{axes, axis}});
  return operations;
}

Masked to_masks(const Selection& selection) {
  const Slice slice = selection.to_slice();
  auto items = slice.items();
  const auto is_whole_axis = [](const SliceItem& item) {
    return item.kind == SliceItem::Kind::Range && !item.start && !item.stop && item.step == 1;
  };
  while (!items.empty() && is_whole_axis(items.back())) items = items.first(items.size() - 1);
  constexpr std::size_t kMostEntries = Masks::kBits - 1;  // A mask is written as a signed integer.
  if (items.size() > kMostEntries) fail("masks cover {} entries, and this slice has {}", kMostEntries, items.size());
  Masked out;
  for (const SliceItem& item : items) {
    const std::uint64_t bit = std::uint64_t{1} << out.begin.size();
    const bool is_index = item.kind == SliceItem::Kind::Index;
    if (is_index) out.masks.shrink_axis |= bit;
    if (item.kind == SliceItem::Kind::NewAxis) out.masks.new_axis |= bit;
    if (item.kind == SliceItem::Kind::Range && !item.start) out.masks.begin |= bit;
    if (item.kind == SliceItem::Kind::Range && !item.stop) out.masks.end |= bit;
    out.begin.push_back(item.start.value_or(0));
    out.end.push_back(is_index ? *item.start + 1 : item.stop.value_or(0));
    out.strides.push_back(item.step);
  }
  return out;
}

}  // namespace slicewise::dialects
