// The signatures of the quantization operators. signature.h describes the text.
#include "infer/signatures/rows.h"

namespace slicewise::signatures {
namespace {

constexpr auto kRows = std::to_array<Row>({
    {"DequantizeLinear", R"(
      10: x: T, x_scale: float32, x_zero_point?: T -> y: float32; T = int32 int8 uint8;
      13: with axis?: int;
      19: x: T1, x_scale: T2, x_zero_point?: T1 -> y: T2; T1 = float8s int32 int8 uint8;
          T2 = bfloat16 float16 float32;
      21: T1 += int4s int16 uint16; with block_size?: int;
      23: x: T1, x_scale: T2, x_zero_point?: T1 -> y: T3; T1 += float4e2m1; T3 = bfloat16 float16 float32;
          with output_dtype?: int;
      24: T2 += float8e8m0;
      25: T1 += int2s;
      28: T1 += float6s;)"},
    {"DequantizePacked", R"(
      29: x: uint8 -> y: T; T = floats bfloat16; with format: string, output_dtype?: int, shape: ints;)"},
    {"DynamicQuantizeLinear", "11: x: T1 -> y: T2, y_scale: float32, y_zero_point: T2; T1 = float32; T2 = uint8;"},
    {"Pack", R"(
      29: X: T -> Y: TStorage; T = uint8; TStorage = uint32 uint8;
          with axis?: int, bits?: int, group_size?: int, output_type?: int, radix?: int;)"},
    {"QuantizeLinear", R"(
      10: x: T1, y_scale: float32, y_zero_point?: T2 -> y: T2; T1 = float32 int32; T2 = int8 uint8;
      13: with axis?: int;
      19: x: T1, y_scale: T1, y_zero_point?: T2 -> y: T2; T1 += bfloat16 float16; T2 += float8s;
          with saturate?: int;
      21: T2 += int4s int16 uint16; with block_size?: int, output_dtype?: int;
      23: x: T1, y_scale: T2, y_zero_point?: T3 -> y: T3; T2 = bfloat16 float16 float32 int32;
          T3 = float8s int4s float4e2m1 int16 int8 uint16 uint8; with precision?: int;
      24: T2 += float8e8m0;
      25: T3 += int2s;
      28: T3 += float6s;)"},
    {"Unpack", R"(
      29: X: TStorage, count: int64 -> Y: T; T = uint8; TStorage = uint32 uint8;
          with axis?: int, bits?: int, group_size?: int, radix?: int;)"},
});

}  // namespace

Rows quantization_rows() { return kRows; }

}  // namespace slicewise::signatures
