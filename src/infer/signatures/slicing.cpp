// The signatures of the slicing operators. signature.h describes the text.
#include "infer/signatures/rows.h"

namespace slicewise::signatures {
namespace {

constexpr auto kRows = std::to_array<Row>({
    {"CenterCropPad", R"(
      18: input_data: T, shape: Tind -> output_data: T; T = basic bfloat16; Tind = int32 int64; with axes?: ints;)"},
    {"Concat", "7: inputs+: T -> concat_result: T; T = basic; with axis: int; 13: T += bfloat16;"},
    {"Pad", R"(
       7: data: T -> output: T; T = floats; with mode?: constant|reflect|edge|wrap, pads: ints, value?: float;
      11: data: T, pads: int64, constant_value?: T -> output: T; T = numbers; without pads, value;
      13: T = basic bfloat16;
      18: data: T, pads: int64, constant_value?: T, axes?: Tind -> output: T; Tind = int32 int64;
      21: T += float8s int4s;
      23: T += float4e2m1;
      24: T += float8e8m0;
      25: T += int2s;)"},
    {"Slice", R"(
       7: data: T -> output: T; T = basic; with axes?: ints, ends: ints, starts: ints;
      10: data: T, starts: Tind, ends: Tind, axes?: Tind, steps?: Tind -> output: T; Tind = int32 int64;
          without axes, ends, starts;
      13: T += bfloat16;)"},
    {"Split", R"(
       7: input: T -> outputs+: T; T = basic; with axis?: int, split?: ints;
      13: input: T, split?: int64 -> outputs+: T; T += bfloat16; without split;
      18: with num_outputs?: int >= 1;)"},
});

}  // namespace

Rows slicing_rows() { return kRows; }

}  // namespace slicewise::signatures
