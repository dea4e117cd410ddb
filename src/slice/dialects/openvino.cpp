// OpenVINO's Slice and StridedSlice. Both clamp a backward start as ONNX does.
#include "slice/dialects/lowering.h"

namespace slicewise::dialects {
namespace {

Items read_slice(const Arguments& arguments) {
  return items_by_axis(arguments, "start", "stop", "step", "axes", read_with_onnx_clamp);
}

Operations write_slice(const Selection& selection) {
  Lowering lowering(selection);
  const auto [axes, start, stop, step] = lowering.columns([&](const Cut& cut) {
    // The CPU plugin keeps only the low 32 bits of a bound that comes at run time.
    Bounds bounds = lowering.clamped(cut);
    if (!bounds.stop && proves(at_most(cut.size, kMaxSize)))
      bounds.stop = select(greater(bounds.step, 0), kMaxSize, -kMaxSize - 1);
    return bounds;
  });
  if (!axes.empty()) lowering.add("Slice", {{"start", start}, {"stop", stop}, {"step", step}, {"axes", axes}});
  return lowering.finish({"Squeeze", "Unsqueeze", "axes", "Reshape", "shape"});
}

// Masks are lists of 0 and 1, and may be short.
Items read_strided(const Arguments& arguments) {
  const auto mask = [&](std::string_view name) {
    const List flags = arguments.list(name);
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < flags.size(); ++i) {
      if (i >= Masks::kBits || (flags[i] != 0 && flags[i] != 1))
        fail("{} is {}, but must hold at most {} zeros and ones", name, Dims(flags), Masks::kBits);
      bits |= std::uint64_t{flags[i] == 1} << i;
    }
    return bits;
  };
  const Masks masks{mask("begin_mask"), mask("end_mask"), mask("ellipsis_mask"), mask("new_axis_mask"),
                    mask("shrink_axis_mask")};
  return items_by_masks(arguments.list("begin"), arguments.list_like("end", "begin"),
                        arguments.list_like("strides", "begin", 1), masks, read_with_onnx_clamp);
}

Operations write_strided(const Selection& selection) {
  if (selection.is_identity()) return {};
  const Masked masked = to_masks(selection);
  const auto flags = [&](std::uint64_t bits) {
    List list;
    while (list.size() < masked.begin.size()) list.emplace_back(bits >> list.size() & 1U);
    return list;
  };
  const auto& [begin, end, strides, masks] = masked;
  return {{"StridedSlice",
           {{"begin", begin},
            {"end", end},
            {"strides", strides},
            {"begin_mask", flags(masks.begin)},
            {"end_mask", flags(masks.end)},
            {"new_axis_mask", flags(masks.new_axis)},
            {"shrink_axis_mask", flags(masks.shrink_axis)},
            {"ellipsis_mask", flags(0)}}}};
}

constexpr auto kDialects = std::to_array<Dialect>({
    {"openvino", "start[], stop[], step[]=None, axes[]=None", read_slice, write_slice},
    {"openvino_strided",
     "begin[], end[], strides[]=None, begin_mask[]=None, end_mask[]=None, new_axis_mask[]=None, "
     "shrink_axis_mask[]=None, ellipsis_mask[]=None",
     read_strided, write_strided},
});

}  // namespace

std::span<const Dialect> openvino_dialects() { return kDialects; }

}  // namespace slicewise::dialects
