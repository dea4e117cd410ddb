// Operators that resample or rearrange images.
#include <cmath>

#include "ops/families/operands.h"
#include "ops/families/rules.h"

namespace slicewise::rules {
namespace {

// From this opset on, Resize has a region of interest before its scales.
constexpr std::int64_t kResizeWithRegion = 11;

// In single precision, as onnxruntime does.
Dim scaled_size(Op& op, Dim size, const Real& scale) {
  if (scale.constant() == 1.0) return size;
  if (scale.constant() && *scale.constant() <= 0) op.cannot_run("a scale is not positive");
  return op.to_integer(Real::from_integer(size, DType::Float) * scale.cast(DType::Float), Rounding::Down);
}

// One scale for all the axes, rounded half up. Only numbers are computed: a half decides by float rounding.
Dims keep_aspect_ratio(Op& op, const Dims& from, const Dims& to, bool not_larger) {
  const auto before = as_constants(from);
  const auto after = as_constants(to);
  if (!before || !after || contains(*before, 0)) return Dims(from.size(), op.unknown(Reason::FloatRounding));
  float scale = not_larger ? HUGE_VALF : 0;
  for (std::size_t i = 0; i < from.size(); ++i) {
    const float ratio = static_cast<float>((*after)[i]) / static_cast<float>((*before)[i]);
    scale = not_larger ? std::min(scale, ratio) : std::max(scale, ratio);
  }
  Dims sizes;
  for (const std::int64_t size : *before) {
    sizes.push_back(Real(std::round(scale * static_cast<float>(size)), DType::Float).to_integer(Rounding::Down));
  }
  return sizes;
}

bool is_given(Op& op, std::size_t input) { return op.has(input) && !contains(op.input(input).shape, Dim(0)); }

void infer_resize(Op& op) {
  Dims shape(op.shape(0));
  op.set(0, Dims(shape.size(), Dim::unknown()));
  Dims listed = op.list("axes", 4).value_or(Dims());
  for (std::size_t i = 0; op.integers("axes").empty() && i < shape.size(); ++i) listed.push_back(i);
  const auto axes = op.axes(listed, shape.size(), Repeats::AreUndefined);
  const std::size_t scales = op.opset < kResizeWithRegion || op.node.op_type == "Upsample" ? 1 : 2;

  if (is_given(op, 3)) {
    if (has_shape(op, 2) && has_shape(op, 3)) {
      op.require_any(empty_or(op.shape(2), {equal(product(op.shape(3)), 0)}), "it has both scales and sizes");
    }
    Dims sizes = op.elements(3);
    if (sizes.size() != axes.size()) {
      op.require_any(empty_or(shape, {}), "it has {} sizes for {} axes", sizes.size(), axes.size());
      op.output(0) = {.dtype = op.input(0).dtype};
      op.give_up(Reason::RankVaries);
    }
    Dims from;
    for (const std::size_t axis : axes) from.push_back(shape[axis]);
    const std::string_view policy = op.word("keep_aspect_ratio_policy", "stretch");
    if (policy != "stretch") sizes = keep_aspect_ratio(op, from, sizes, policy == "not_larger");
    if (policy != "stretch" && std::ranges::any_of(op.integers("axes"), [](std::int64_t axis) { return axis < 0; })) {
      std::ranges::fill(sizes, op.agreed(0, 1, "onnxruntime ignores negative axes when it keeps the aspect ratio"));
    }
    for (std::size_t i = 0; i < axes.size(); ++i) {
      op.require(at_least(sizes[i], 0), "a size is {}", sizes[i]);
      shape[axes[i]] = sizes[i];
    }
    return op.set(0, shape);
  }

  const Attribute* stated = op.attribute("scales", AttributeType::Floats);
  const Tensor factors = stated != nullptr ? op.load(*stated->literal) : op.input(scales);
  // onnxruntime notices spare scales only if the result has elements.
  const bool has_spares = factors.value_count() > axes.size() && op.integers("axes").empty();
  if (factors.has_values && factors.value_count() != axes.size() && !has_spares) {
    op.cannot_run(text("it has {} scales for {} axes", factors.value_count(), axes.size()));
  }
  const bool crops = op.word("coordinate_transformation_mode") == "tf_crop_and_resize";
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Real scale = i < factors.reals.size() ? factors.element(i).as_real() : Real();
    Dim& size = shape[axes[i]];
    size = scaled_size(op, size, scale);
    if (crops && is_given(op, 1) && (op.real(1, i + axes.size()) - op.real(1, i)).constant() != 1.0) {
      size = op.agreed(Dim::unknown(), size, "the text scales the region of interest, and onnxruntime the whole axis");
    }
  }
  if (has_spares)
    op.require_any(empty_or(shape, {}), "it has {} scales for {} axes", factors.value_count(), axes.size());
  op.set(0, shape);
}

void infer_depth_to_space(Op& op) {
  set_types_like(op, 0);
  if (!op.input(0).ranked) return op.set(0, unknown_dims(4));
  const auto [n, channels, height, width] = op.dims<4>(0);
  const Dim block = op.positive("blocksize");
  op.require(equal(floor_mod(channels, block * block), 0), "{} channels do not divide by {}", channels, block * block);
  op.set(0, {n, floor_div(channels, block * block), height * block, width * block});
}

void infer_space_to_depth(Op& op) {
  set_types_like(op, 0);
  if (!op.input(0).ranked) return op.set(0, unknown_dims(4));
  const auto [n, channels, height, width] = op.dims<4>(0);
  const Dim block = op.positive("blocksize");
  for (const Dim size : {height, width})
    op.require(equal(floor_mod(size, block), 0), "an axis of {} does not divide by {}", size, block);
  op.set(0, {n, channels * block * block, floor_div(height, block), floor_div(width, block)});
}

// size [n, c, spatial...] -> [n, spatial..., one coordinate for each]
void infer_affine_grid(Op& op) {
  const Dims size = op.elements(1);
  if (size.size() != 4 && size.size() != 5) op.cannot_run("its size must have 4 or 5 entries");
  op.shape(0, 3, 3);
  op.set(0, concatenate({Shape(size).first(1), Shape(size).subspan(2), Dims{size.size() - 2}}));
}

// Regions [count, columns] -> [count, channels, height, width]
void pool_regions(Op& op, std::int64_t columns, Dim height, Dim width) {
  Dims shape{Dim::unknown(), Dim::unknown(), height, width};
  if (op.input(0).ranked) shape[1] = op.shape(0, 4)[1];
  if (op.input(1).ranked) {
    shape[0] = op.dims<2>(1)[0];
    require_shape(op, 1, {shape[0], columns}, "the regions");
    require_shape(op, 2, {shape[0]}, "the batch indices");
  }
  op.set(0, shape);
}

void infer_roi_align(Op& op) {
  set_types_like(op, 0);
  const std::int64_t height = op.integer("output_height", 1);
  const std::int64_t width = op.integer("output_width", 1);
  if (height < 0 || width < 0) op.malformed("its output's height or width is negative");
  constexpr std::int64_t kColumns = 4;  // Two corners.
  pool_regions(op, kColumns, height, width);
}

void infer_max_roi_pool(Op& op) {
  set_types_like(op, 0);
  const auto pooled = op.required("pooled_shape", AttributeType::Ints).integers;
  if (pooled.size() != 2 || std::ranges::min(pooled) < 1) op.malformed("'pooled_shape' must be two positive sizes");
  constexpr std::int64_t kColumns = 5;  // A batch index and two corners.
  pool_regions(op, kColumns, pooled[0], pooled[1]);
}

constexpr auto kImageOperators = std::to_array<Operator>({
    {"Resize", {1, 4}, {like(0)}, infer_resize, kSizedByOperand},
    {"Upsample", {1, 2}, {like(0)}, infer_resize, kDecides, 7},
    {"DepthToSpace", {}, {kByRule}, infer_depth_to_space},
    {"SpaceToDepth", {}, {kByRule}, infer_space_to_depth},
    {"GridSample", {2, 2}, {kByRule}, infer_grid_sample, kDecides},
    {"AffineGrid", {2, 2}, {like(0)}, infer_affine_grid},
    {"RoiAlign", {3, 3}, {kByRule}, infer_roi_align},
    {"MaxRoiPool", {2, 2}, {kByRule}, infer_max_roi_pool},
});

constexpr auto kImageSignatures = std::to_array<SignatureText>({
    {"AffineGrid", "20: theta: T1, size: T2 -> grid: T1; T1 = floats bfloat16; T2 = int64; with align_corners?: int;"},
    {"DepthToSpace", R"(
       7: input: T -> output: T; T = basic; with blocksize: int >= 1;
      11: with mode?: DCR|CRD;
      13: T += bfloat16;)"},
    {"GridSample", R"(
      16: X: T1, grid: T2 -> Y: T1; T1 = basic; T2 = floats;
          with align_corners?: int, mode?: bilinear|nearest|bicubic, padding_mode?: zeros|border|reflection;
      20: with mode?: linear|nearest|cubic;
      22: T1 += bfloat16; T2 += bfloat16;)"},
    {"MaxRoiPool", R"(
       7: X: T, rois: T -> Y: T; T = floats; with pooled_shape: ints, spatial_scale?: float;
      22: T += bfloat16;)"},
    {"Resize", R"(
      10: X: T, scales: float32 -> Y: T; T = basic; with mode?: nearest|linear|cubic;
      11: X: T1, roi: T2, scales: float32, sizes?: int64 -> Y: T1; T1 = basic; T2 = floats;
          with coordinate_transformation_mode?: half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|
            asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize, cubic_coeff_a?: float, exclude_outside?: int,
            extrapolation_value?: float, nearest_mode?: round_prefer_floor|round_prefer_ceil|floor|ceil;
      13: X: T1, roi?: T2, scales?: float32, sizes?: int64 -> Y: T1; T1 += bfloat16;
      18: with antialias?: int, axes?: ints, keep_aspect_ratio_policy?: stretch|not_larger|not_smaller;)"},
    {"RoiAlign", R"(
      10: X: T1, rois: T1, batch_indices: T2 -> Y: T1; T1 = floats; T2 = int64;
          with mode?: avg|max, output_height?: int >= 0, output_width?: int >= 0, sampling_ratio?: int >= 0,
            spatial_scale?: float;
      16: with coordinate_transformation_mode?: string;
      22: T1 += bfloat16;)"},
    {"SpaceToDepth", R"(
       7: input: T -> output: T; T = basic; with blocksize: int >= 1;
      13: T += bfloat16;
      28: with mode?: DCR|CRD;)"},
    {"Upsample", R"(
       7: X: T -> Y: T; T = basic; with mode?: nearest|linear|cubic, scales: floats;
       9: X: T, scales: float32 -> Y: T; without scales;
      10: removed;)"},
});

}  // namespace

Family image_family() { return {"", kImageOperators, kImageSignatures}; }

// [n, c, ...] at a grid [n, spatial..., coordinates] -> [n, c, spatial...]
void infer_grid_sample(Op& op) {
  set_types_like(op, 0);
  if (op.input(0).ranked != op.input(1).ranked)
    return op.set(0, unknown_dims(op.shape(op.input(0).ranked ? 0 : 1, 3).size()));
  const Shape x = op.shape(0, 3);
  const Shape grid = op.shape(1, x.size(), x.size());
  op.require_equal(grid.back(), x.size() - 2, "the grid's coordinates and the spatial axes");
  op.set(0,
         concatenate({Dims{op.require_equal(x[0], grid[0], "the batch sizes"), x[1]}, grid.subspan(1, x.size() - 2)}));
}

}  // namespace slicewise::rules
