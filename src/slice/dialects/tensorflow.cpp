// TensorFlow's StridedSlice and Slice, and TFLite's STRIDED_SLICE.
#include "slice/dialects/lowering.h"

namespace slicewise::dialects {
namespace {

Masks read_masks(const Arguments& arguments) {
  const auto mask = [&](std::string_view name) { return static_cast<std::uint64_t>(arguments.number(name)); };
  return {mask("begin_mask"), mask("end_mask"), mask("ellipsis_mask"), mask("new_axis_mask"), mask("shrink_axis_mask")};
}

Window read_shrunk(const SliceItem& item, Dim size, Validity& validity) {
  validity.require(greater(item.step, 0), "strides has {} on the shrunk axis {}, where it must be positive", item.step,
                   validity.axis);
  return read_index(*item.start, size, validity);
}

Items read_masked(const Arguments& arguments, const Masks& masks, SliceItem::Reader reader) {
  Items items = items_by_masks(arguments.list("begin"), arguments.list_like("end", "begin"),
                               arguments.list_like("strides", "begin", 1), masks, reader);
  for (SliceItem& item : items) {
    if (item.kind == SliceItem::Kind::Index) item.reader = read_shrunk;
  }
  return items;
}

Items read_strided(const Arguments& arguments) { return read_masked(arguments, read_masks(arguments), nullptr); }

// The end is a distance from the clamped begin.
Window read_with_offset(const SliceItem& item, Dim size, Validity& validity) {
  const Dim start = clamped_start(size, item.start.value_or(open_start(item.step)), item.step);
  return read_counted(SliceItem::range(start, max(ceil_div(*item.stop, item.step), 0), item.step), size, validity);
}

// The output is still sized from the end, while the kernel runs on to the end of the axis.
Window read_with_masked_offset(const SliceItem& item, Dim size, Validity& validity) {
  const Window window = read_with_offset(item, size, validity);
  const Dim rest = read_range(SliceItem::range(item.start, {}, item.step), size).count;
  validity.require(equal(window.count, rest), "with offset, end has {} on axis {}, but end_mask takes {} elements",
                   *item.stop, validity.axis, rest);
  return window;
}

Items read_tflite(const Arguments& arguments) {
  Masks masks = read_masks(arguments);
  const bool has_offset = arguments.number("offset") != 0;
  const std::uint64_t masked_offsets = has_offset ? masks.end : 0;
  if (has_offset) masks.end = 0;
  Items items = read_masked(arguments, masks, has_offset ? read_with_offset : nullptr);
  for (std::size_t i = 0; i < std::min(items.size(), Masks::kBits); ++i) {
    if (items[i].kind == SliceItem::Kind::Range && (masked_offsets >> i & 1U) != 0)
      items[i].reader = read_with_masked_offset;
    // Unlike TensorFlow, it applies the begin mask to a shrunk axis.
    if (items[i].kind == SliceItem::Kind::Index && (masks.begin >> i & 1U) != 0) items[i].start = 0;
  }
  return items;
}

Operations write_masked(const Selection& selection, std::string_view name) {
  if (selection.is_identity()) return {};
  const auto [begin, end, strides, masks] = to_masks(selection);
  return {{std::string(name),
           {{"begin", begin},
            {"end", end},
            {"strides", strides},
            {"begin_mask", Dim(masks.begin)},
            {"end_mask", Dim(masks.end)},
            {"ellipsis_mask", Dim(0)},
            {"new_axis_mask", Dim(masks.new_axis)},
            {"shrink_axis_mask", Dim(masks.shrink_axis)}}}};
}

Operations write_strided(const Selection& selection) { return write_masked(selection, "StridedSlice"); }
Operations write_tflite(const Selection& selection) { return write_masked(selection, "STRIDED_SLICE"); }

Items read_slice(const Arguments& arguments) {
  Items items = items_by_axis(arguments, "begin", "size", "", "", read_piece);
  for (SliceItem& item : items) {
    if (proves(less(*item.stop, -1))) fail("size is {}, but only -1 may be negative", Dims(arguments.list("size")));
    item.stop = item.stop == -1 ? std::nullopt : std::optional(*item.start + *item.stop);
  }
  return items;
}

Operations write_slice(const Selection& selection) {
  Lowering lowering(selection);
  if (lowering.has_steps() || !lowering.keeps_axes()) return write_strided(selection);
  if (lowering.cuts.empty()) return {};
  List begin;
  List size;
  for (const Cut& cut : lowering.all_cuts()) {
    begin.push_back(*inside_bounds(cut).start);
    size.push_back(
        !cut.size.is_constant() && proves_equal(begin.back() + cut.window.count, cut.size) ? -1 : cut.window.count);
  }
  return {{"Slice", {{"begin", begin}, {"size", size}}}};
}

constexpr auto kDialects = std::to_array<Dialect>({
    {"tensorflow",
     "begin[], end[], strides[]=None, begin_mask=0, end_mask=0, ellipsis_mask=0, new_axis_mask=0, shrink_axis_mask=0",
     read_strided, write_strided},
    {"tensorflow_slice", "begin[], size[]", read_slice, write_slice, nullptr, true},
    {"tflite",
     "begin[], end[], strides[]=None, begin_mask=0, end_mask=0, ellipsis_mask=0, new_axis_mask=0, shrink_axis_mask=0, "
     "offset=False",
     read_tflite, write_tflite},
});

}  // namespace

std::span<const Dialect> tensorflow_dialects() { return kDialects; }

}  // namespace slicewise::dialects
