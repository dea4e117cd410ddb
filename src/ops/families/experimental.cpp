// Operators that ONNX dropped in opset 10. onnxruntime still runs them in older models.
#include "ops/families/rules.h"
#include "ops/families/slicing.h"

namespace slicewise::rules {
namespace {

constexpr int kLastOpset = 9;

// The border is left, top, right, bottom. A scale is the height and width that are kept, from the top left border on.
void infer_crop(Op& op) {
  const auto border = op.integers("border");
  const auto scale = op.integers("scale");
  if (border.size() != 4) op.malformed("'border' must have 4 entries");
  if (!scale.empty() && scale.size() != 2) op.malformed("'scale' must have 2 entries");
  const auto cropped = [&](Dim size, Dim before, Dim after, std::size_t axis) {
    const Dim kept = scale.empty() ? size - before - after : Dim(scale[axis]);
    op.require(at_least(kept, 0), "it would keep {} elements of an axis of {}", kept, size);
    op.require(at_most(before + kept, size), "it reads to {} on an axis of {}", before + kept, size);
    return kept;
  };
  const auto [batch, channels, height, width] = op.dims<4>(0);
  op.set(0, {batch, channels, cropped(height, border[1], border[3], 0), cropped(width, border[0], border[2], 1)});
}

void infer_dynamic_slice(Op& op) {
  op.set(0, Dims(op.shape(0).size(), Dim::unknown()));
  set_windows(op, 0, slice_windows(op));
}

constexpr auto kExperimentalOperators = std::to_array<Operator>({
    {"Affine ImageScaler ParametricSoftplus Scale ScaledTanh",
     {},
     {like(0)},
     infer_same_shape,
     kNoTraits,
     1,
     kLastOpset},
    {"Crop", {}, {like(0)}, infer_crop, kNoTraits, 1, kLastOpset},
    {"DynamicSlice", {3, 4}, {like(0)}, infer_dynamic_slice, kNoTraits, 1, kLastOpset},
});

}  // namespace

Family experimental_family() { return {"", kExperimentalOperators}; }

}  // namespace slicewise::rules
