// The signatures of the reshaping operators. signature.h describes the text.
#include "infer/signatures/rows.h"

namespace slicewise::signatures {
namespace {

constexpr auto kRows = std::to_array<Row>({
    {"Expand", "8: input: T, shape: int64 -> output: T; T = basic; 13: T += bfloat16;"},
    {"Flatten", R"(
       7: input: T -> output: T; T = floats; with axis?: int >= 0;
       9: T = basic;
      11: with axis?: int;
      13: T += bfloat16;
      21: T += float8s int4s;
      23: T += float4e2m1;
      24: T += float8e8m0;
      25: T += int2s;)"},
    {"Reshape", R"(
       7: data: T, shape: int64 -> reshaped: T; T = basic;
      13: T += bfloat16;
      14: with allowzero?: int;
      19: T += float8s;
      21: T += int4s;
      23: T += float4e2m1;
      24: T += float8e8m0;
      25: T += int2s;)"},
    {"Shape", R"(
       7: data: T -> shape: T1; T = basic; T1 = int64;
      13: T += bfloat16;
      15: with end?: int, start?: int;
      19: T += float8s;
      21: T += int4s;
      23: T += float4e2m1;
      24: T += float8e8m0;
      25: T += int2s;)"},
    {"Size", R"(
       7: data: T -> size: T1; T = basic; T1 = int64;
      13: T += bfloat16;
      19: T += float8s;
      21: T += int4s;
      23: T += float4e2m1;
      24: T += float8e8m0;
      25: T += int2s;)"},
    {"Squeeze", R"(
       7: data: T -> squeezed: T; T = basic; with axes?: ints;
      13: data: T, axes?: int64 -> squeezed: T; T += bfloat16; without axes;
      21: T += float8s int4s;
      23: T += float4e2m1;
      24: T += float8e8m0;
      25: T += int2s;)"},
    {"Tile", "7: input: T, repeats: T1 -> output: T; T = basic; T1 = int64; 13: T += bfloat16;"},
    {"Transpose", R"(
       7: data: T -> transposed: T; T = basic; with perm?: ints >= 0;
      13: T += bfloat16;
      21: T += float8s int4s;
      23: T += float4e2m1;
      24: T += float8e8m0;
      25: T += int2s;)"},
    {"Unsqueeze", R"(
       7: data: T -> expanded: T; T = basic; with axes: ints;
      13: data: T, axes: int64 -> expanded: T; T += bfloat16; without axes;
      21: T += float8s int4s;
      23: T += float4e2m1;
      24: T += float8e8m0;
      25: T += int2s;)"},
});

}  // namespace

Rows reshaping_rows() { return kRows; }

}  // namespace slicewise::signatures
