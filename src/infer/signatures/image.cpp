// The signatures of the image operators. signature.h describes the text.
#include "infer/signatures/rows.h"

namespace slicewise::signatures {
namespace {

constexpr auto kRows = std::to_array<Row>({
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

Rows image_rows() { return kRows; }

}  // namespace slicewise::signatures
