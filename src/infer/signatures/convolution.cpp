// The signatures of the convolution operators. signature.h describes the text.
#include "infer/signatures/rows.h"

namespace slicewise::signatures {
namespace {

constexpr auto kRows = std::to_array<Row>({
    {"AveragePool", R"(
       7: X: T -> Y: T; T = floats;
          with auto_pad?: NOTSET|SAME_UPPER|SAME_LOWER|VALID, count_include_pad?: int, kernel_shape: ints >= 1,
            pads?: ints >= 0, strides?: ints >= 1;
      10: with ceil_mode?: int;
      19: with dilations?: ints >= 1;
      22: T += bfloat16;)"},
    {"CausalConvWithState", R"(
      27: input: T, weight: T, bias?: T, past_state?: T -> output: T, present_state: T;
          T = bfloat16 float16 float32; with activation?: string;
      29: with dilation?: int;)"},
    {"Col2Im", R"(
      18: input: T, image_shape: int64, block_shape: int64 -> output: T; T = basic bfloat16;
          with dilations?: ints, pads?: ints, strides?: ints;)"},
    {"Conv", R"(
       7: X: T, W: T, B?: T -> Y: T; T = floats;
          with auto_pad?: NOTSET|SAME_UPPER|SAME_LOWER|VALID, dilations?: ints >= 1, group?: int >= 1,
            kernel_shape?: ints >= 1, pads?: ints >= 0, strides?: ints >= 1;
      22: T += bfloat16;)"},
    {"ConvInteger", R"(
      10: x: T1, w: T2, x_zero_point?: T1, w_zero_point?: T2 -> y: T3; T1 = int8 uint8; T2 = int8 uint8; T3 = int32;
          with auto_pad?: NOTSET|SAME_UPPER|SAME_LOWER|VALID, dilations?: ints >= 1, group?: int >= 1,
            kernel_shape?: ints >= 1, pads?: ints >= 0, strides?: ints >= 1;)"},
    {"ConvTranspose", R"(
       7: X: T, W: T, B?: T -> Y: T; T = floats;
          with auto_pad?: NOTSET|SAME_UPPER|SAME_LOWER|VALID, dilations?: ints >= 1, group?: int >= 1,
            kernel_shape?: ints >= 1, output_padding?: ints, output_shape?: ints, pads?: ints >= 0,
            strides?: ints >= 1;
      22: T += bfloat16;)"},
    {"DeformConv", R"(
      19: X: T, W: T, offset: T, B?: T, mask?: T -> Y: T; T = floats;
          with dilations?: ints, group?: int, kernel_shape?: ints, offset_group?: int, pads?: ints, strides?: ints;
      22: T += bfloat16;)"},
    {"GlobalAveragePool", "7: X: T -> Y: T; T = floats; 22: T += bfloat16;"},
    {"GlobalLpPool", "7: X: T -> Y: T; T = floats; with p?: int; 22: T += bfloat16;"},
    {"GlobalMaxPool", "7: X: T -> Y: T; T = floats; 22: T += bfloat16;"},
    {"LpPool", R"(
       7: X: T -> Y: T; T = floats;
          with auto_pad?: NOTSET|SAME_UPPER|SAME_LOWER|VALID, kernel_shape: ints >= 1, p?: int, pads?: ints >= 0,
            strides?: ints >= 1;
      18: with ceil_mode?: int, dilations?: ints >= 1;
      22: T += bfloat16;)"},
    {"MaxPool", R"(
       7: X: T -> Y: T; T = floats;
          with auto_pad?: NOTSET|SAME_UPPER|SAME_LOWER|VALID, kernel_shape: ints >= 1, pads?: ints >= 0,
            strides?: ints >= 1;
       8: X: T -> Y: T, Indices?: I; I = int64; with storage_order?: int;
      10: with ceil_mode?: int, dilations?: ints >= 1;
      12: T += int8 uint8;
      22: T += bfloat16;)"},
    {"MaxUnpool", R"(
       9: X: T1, I: T2, output_shape?: T2 -> output: T1; T1 = floats; T2 = int64;
          with kernel_shape: ints >= 1, pads?: ints, strides?: ints >= 1;
      22: T1 += bfloat16;)"},
    {"QLinearConv", R"(
      10: x: T1, x_scale: float32, x_zero_point: T1, w: T2, w_scale: float32, w_zero_point: T2, y_scale: float32,
            y_zero_point: T3, B?: T4 -> y: T3; T1 = int8 uint8; T2 = int8 uint8; T3 = int8 uint8; T4 = int32;
          with auto_pad?: NOTSET|SAME_UPPER|SAME_LOWER|VALID, dilations?: ints >= 1, group?: int >= 1,
            kernel_shape?: ints >= 1, pads?: ints >= 0, strides?: ints >= 1;)"},
});

}  // namespace

Rows convolution_rows() { return kRows; }

}  // namespace slicewise::signatures
