// ONNX's Slice, with inputs or with attributes, and Split.
#include "slice/dialects/lowering.h"
#include "slice/pieces.h"

namespace slicewise::dialects {
namespace {

constexpr Reshaping kReshaping{"Squeeze", "Unsqueeze", "axes", "Reshape", "shape"};

Window read_as_onnxruntime(const SliceItem& item, Dim size, Validity& /*validity*/) {
  return read_range(
      SliceItem::range(item.start, is_onnxruntime_sentinel(*item.stop) ? std::nullopt : item.stop, item.step), size,
      Clamp::Onnx);
}

Window read_where_agreed(const SliceItem& item, Dim size, Validity& validity) {
  const Window window = read_range(item, size, Clamp::Onnx);
  if (is_onnxruntime_sentinel(*item.stop) && !proves(greater(item.step, 0))) {
    validity.require(equal(window.count, read_as_onnxruntime(item, size, validity).count),
                     "ends has {} with the step {}: that is empty by ONNX's text, and runs to index 0 in onnxruntime; "
                     "pass runtime='spec' or runtime='onnxruntime'",
                     *item.stop, item.step);
  }
  return window;
}

Items read_slice(const Arguments& arguments) {
  const std::string_view runtime = arguments.word("runtime", {"spec", "onnxruntime"});
  return items_by_axis(
      arguments, "starts", "ends", "steps", "axes",
      runtime.empty() ? read_where_agreed : (runtime == "spec" ? read_with_onnx_clamp : read_as_onnxruntime));
}

Operations write_slice(const Selection& selection) {
  Lowering lowering(selection);
  const auto& cuts = lowering.cuts;
  if (cuts.size() == 1 && lowering.dropped.size() == 1 && lowering.dropped[0] == cuts[0].axis) {
    lowering.add("Gather", {{"indices", index_of(cuts[0], selection.hints)}, {"axis", Dim(cuts[0].axis)}});
    lowering.dropped.clear();
  } else if (!cuts.empty()) {
    const auto [axes, starts, ends, steps] = lowering.columns([&](const Cut& cut) { return lowering.clamped(cut); });
    lowering.add("Slice", {{"starts", starts}, {"ends", ends}, {"axes", axes}, {"steps", steps}});
  }
  return lowering.finish(kReshaping);
}

// Before opset 10 there are no steps, so a strided axis is gathered.
Operations write_attribute_slice(const Selection& selection) {
  constexpr std::int64_t kMostIndices = 1 << 20;  // Each index is written out.
  Lowering lowering(selection);
  std::erase_if(lowering.cuts, [&](const Cut& cut) {
    if (cut.window.step == 1) return false;
    const auto [start, step, count] = cut.window;
    if (!start.is_constant() || !step.is_constant() || !count.is_constant() || count.offset() > kMostIndices) {
      fail("before opset 10, the step {} on axis {} needs a constant size of at most {}", step, cut.axis, kMostIndices);
    }
    List indices;
    while (count != indices.size()) indices.push_back(cut.window.at(indices.size()));
    lowering.add("Gather", {{"indices", indices}, {"axis", Dim(cut.axis)}});
    return true;
  });
  const auto [axes, starts, ends, steps] = lowering.columns([&](const Cut& cut) {
    const Bounds bounds = lowering.clamped(cut);
    if (!bounds.is_constant())
      fail("before opset 10, bounds are attributes, and {}:{} on axis {} is not constant", bounds.closed_start(),
           bounds.closed_stop(), cut.axis);
    return bounds;
  });
  if (!axes.empty()) lowering.add("Slice", {{"starts", starts}, {"ends", ends}, {"axes", axes}});
  return lowering.finish(kReshaping);
}

std::vector<Items> read_split(const Arguments& arguments) {
  const std::int64_t axis = arguments.number("axis");
  if (arguments.has("split") == arguments.has("num_outputs")) fail("Split takes one of split and num_outputs");
  if (arguments.has("split")) return pieces_of_lengths(arguments.list("split"), axis);
  // The item holds its index and the number of pieces.
  const auto read = [](const SliceItem& item, Dim size, Validity& validity) {
    const Dims lengths = onnx_split_lengths(size, static_cast<std::size_t>(item.stop->offset()));
    validity.require(at_least(lengths.back(), 0), "num_outputs is {}, and axis {} of size {} does not split so",
                     *item.stop, validity.axis, size);
    return Window{lengths[0] * *item.start, 1, lengths[static_cast<std::size_t>(item.start->offset())]};
  };
  std::vector<Items> pieces(piece_count("num_outputs", arguments.dim("num_outputs")));
  for (std::size_t i = 0; i < pieces.size(); ++i)
    pieces[i] = {{SliceItem::Kind::Range, i, pieces.size(), 1, read, axis}};
  return pieces;
}

// Split has no steps. Each one names the output that goes on.
Operations write_split(const Selection& selection) {
  Lowering lowering(selection);
  if (lowering.has_steps()) return write_slice(selection);
  for (const Cut& cut : lowering.cuts) {
    const Bounds bounds = inside_bounds(cut);
    List lengths{*bounds.start, cut.window.count, shorten(cut.size - *bounds.stop)};
    if (lengths.back() == 0) lengths.pop_back();
    if (lengths.front() == 0) lengths.erase(lengths.begin());
    lowering.add("Split", {{"split", lengths}, {"axis", Dim(cut.axis)}, {"output", Dim(bounds.start == 0 ? 0 : 1)}});
  }
  return lowering.finish(kReshaping);
}

constexpr auto kDialects = std::to_array<Dialect>({
    {"onnx", "starts[], ends[], axes[]=None, steps[]=None, runtime=None", read_slice, write_slice},
    {"onnx_attributes", "starts[], ends[], axes[]=None", read_slice, write_attribute_slice},
    {"onnx_split", "split[]=None, axis=0, num_outputs=None", nullptr, write_split, read_split},
});

}  // namespace

std::span<const Dialect> onnx_dialects() { return kDialects; }

}  // namespace slicewise::dialects
