// The signatures of the matrix operators. signature.h describes the text.
#include "infer/signatures/rows.h"

namespace slicewise::signatures {
namespace {

constexpr auto kRows = std::to_array<Row>({
    {"Det", "11: X: T -> Y: T; T = floats; 22: T += bfloat16;"},
    {"Einsum", "12: Inputs+: T -> Output: T; T = numbers; with equation: string; 28: T += bfloat16;"},
    {"Gemm", R"(
       7: A: T, B: T, C: T -> Y: T; T = floats; with alpha?: float, beta?: float, transA?: int, transB?: int;
       9: T += int32 int64 uint32 uint64;
      11: A: T, B: T, C?: T -> Y: T;
      13: T += bfloat16;)"},
    {"GroupedMatMul", R"(
      29: input: T, weights: T, group_indices: Tind, bias?: T -> output: T; T = floats bfloat16; Tind = int32 int64;
          with transB?: int;)"},
    {"MatMul", "7: A: T, B: T -> Y: T; T = floats; 9: T += int32 int64 uint32 uint64; 13: T += bfloat16;"},
    {"MatMulInteger", R"(
      10: A: T1, B: T2, a_zero_point?: T1, b_zero_point?: T2 -> Y: T3; T1 = int8 uint8; T2 = int8 uint8; T3 = int32;)"},
    {"QLinearMatMul", R"(
      10: a: T1, a_scale: float32, a_zero_point: T1, b: T2, b_scale: float32, b_zero_point: T2, y_scale: float32,
            y_zero_point: T3 -> y: T3; T1 = int8 uint8; T2 = int8 uint8; T3 = int8 uint8;
      21: a: T1, a_scale: TS, a_zero_point: T1, b: T2, b_scale: TS, b_zero_point: T2, y_scale: TS,
            y_zero_point: T3 -> y: T3; TS = bfloat16 float16 float32; T1 += float8s; T2 += float8s; T3 += float8s;)"},
});

}  // namespace

Rows matrix_rows() { return kRows; }

}  // namespace slicewise::signatures
