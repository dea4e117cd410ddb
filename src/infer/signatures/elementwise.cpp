// The signatures of the elementwise operators. signature.h describes the text.
#include "infer/signatures/rows.h"

namespace slicewise::signatures {
namespace {

constexpr auto kRows = std::to_array<Row>({
    {"Abs", "7: X: T -> Y: T; T = numbers; 13: T += bfloat16;"},
    {"Acos", "7: input: T -> output: T; T = floats; 22: T += bfloat16;"},
    {"Acosh", "9: input: T -> output: T; T = floats; 22: T += bfloat16;"},
    {"Add", R"(
       7: A: T, B: T -> C: T; T = floats int32 int64 uint32 uint64;
      13: T += bfloat16;
      14: T = numbers bfloat16;)"},
    {"And", "7: A: T, B: T -> C: T1; T = bool; T1 = bool;"},
    {"Asin", "7: input: T -> output: T; T = floats; 22: T += bfloat16;"},
    {"Asinh", "9: input: T -> output: T; T = floats; 22: T += bfloat16;"},
    {"Atan", "7: input: T -> output: T; T = floats; 22: T += bfloat16;"},
    {"Atanh", "9: input: T -> output: T; T = floats; 22: T += bfloat16;"},
    {"BitCast", R"(
      26: input: T1 -> output: T2; T1 = numbers float8s complex int4s int2s bfloat16 bool float4e2m1 float8e8m0;
          T2 = numbers float8s complex int4s int2s bfloat16 bool float4e2m1 float8e8m0; with to: int;)"},
    {"BitShift", "11: X: T, Y: T -> Z: T; T = unsigned; with direction: LEFT|RIGHT; 28: T += signed;"},
    {"BitwiseAnd", "18: A: T, B: T -> C: T; T = integers;"},
    {"BitwiseNot", "18: X: T -> Y: T; T = integers;"},
    {"BitwiseOr", "18: A: T, B: T -> C: T; T = integers;"},
    {"BitwiseXor", "18: A: T, B: T -> C: T; T = integers;"},
    {"Cast", R"(
       7: input: T1 -> output: T2; T1 = numbers bool; T2 = numbers bool; with to: int;
       9: T1 += string; T2 += string;
      13: T1 += bfloat16; T2 += bfloat16;
      19: T1 += float8s; T2 += float8s; with saturate?: int;
      21: T1 += int4s; T2 += int4s;
      23: T1 += float4e2m1; T2 += float4e2m1;
      24: T1 += float8e8m0; T2 += float8e8m0; with round_mode?: string;
      25: T1 += int2s; T2 += int2s;
      28: T1 += float6s; T2 += float6s;)"},
    {"CastLike", R"(
      15: input: T1, target_type: T2 -> output: T2; T1 = numbers bfloat16 bool string;
          T2 = numbers bfloat16 bool string;
      19: T1 += float8s; T2 += float8s; with saturate?: int;
      21: T1 += int4s; T2 += int4s;
      23: T1 += float4e2m1; T2 += float4e2m1;
      24: T1 += float8e8m0; T2 += float8e8m0; with round_mode?: string;
      25: T1 += int2s; T2 += int2s;)"},
    {"Ceil", "7: X: T -> Y: T; T = floats; 13: T += bfloat16;"},
    {"Celu", "12: X: T -> Y: T; T = float32; with alpha?: float; 28: T = floats bfloat16;"},
    {"Clip", R"(
       7: input: T -> output: T; T = floats; with max?: float, min?: float;
      11: input: T, min?: T, max?: T -> output: T; without max, min;
      12: T = numbers;
      13: T += bfloat16;)"},
    {"Cos", "7: input: T -> output: T; T = floats; 22: T += bfloat16;"},
    {"Cosh", "9: input: T -> output: T; T = floats; 22: T += bfloat16;"},
    {"Div", R"(
       7: A: T, B: T -> C: T; T = floats int32 int64 uint32 uint64;
      13: T += bfloat16;
      14: T = numbers bfloat16;)"},
    {"Dropout", R"(
       7: data: T -> output: T, mask?: T; T = floats; with ratio?: float;
      10: data: T -> output: T, mask?: T1; T1 = bool;
      12: data: T, ratio?: T1, training_mode?: T2 -> output: T, mask?: T2; T1 = floats; T2 = bool; with seed?: int;
          without ratio;
      13: T += bfloat16;
      22: T += float8s; T1 += float8s bfloat16;)"},
    {"Elu", "7: X: T -> Y: T; T = floats; with alpha?: float; 22: T += bfloat16;"},
    {"Equal", R"(
       7: A: T, B: T -> C: T1; T = bool int32 int64; T1 = bool;
      11: T = numbers bool;
      13: T += bfloat16;
      19: T += string;)"},
    {"Erf", "9: input: T -> output: T; T = numbers; 13: T = floats bfloat16;"},
    {"Exp", "7: input: T -> output: T; T = floats; 13: T += bfloat16;"},
    {"Expm1", "29: input: T -> output: T; T = floats bfloat16;"},
    {"Floor", "7: X: T -> Y: T; T = floats; 13: T += bfloat16;"},
    {"GeGLU", "29: A: T, B: T -> Y: T; T = floats bfloat16; with approximate?: string;"},
    {"Gelu", "20: X: T -> Y: T; T = floats bfloat16; with approximate?: none|tanh;"},
    {"Greater", "7: A: T, B: T -> C: T1; T = floats; T1 = bool; 9: T = numbers; 13: T += bfloat16;"},
    {"GreaterOrEqual", "12: A: T, B: T -> C: T1; T = numbers; T1 = bool; 16: T += bfloat16;"},
    {"HardSigmoid", "7: X: T -> Y: T; T = floats; with alpha?: float, beta?: float; 22: T += bfloat16;"},
    {"HardSwish", "14: X: T -> Y: T; T = floats; 22: T += bfloat16;"},
    {"Identity", R"(
       7: input: T -> output: T; T = basic;
      13: T += bfloat16;
      14: input: V -> output: V; V = basic bfloat16 seq/basic;
      16: V += optional/basic optional/seq/basic;
      19: V += float8s;
      21: V += int4s;
      23: V += float4e2m1;
      24: V += float8e8m0;
      25: V += int2s;)"},
    {"IsInf", R"(
      10: X: T1 -> Y: T2; T1 = float32 float64; T2 = bool; with detect_negative?: int, detect_positive?: int;
      20: T1 = float8s floats bfloat16;)"},
    {"IsNaN", "9: X: T1 -> Y: T2; T1 = floats; T2 = bool; 13: T1 += bfloat16; 20: T1 += float8s;"},
    {"LeakyRelu", "7: X: T -> Y: T; T = floats; with alpha?: float; 16: T += bfloat16;"},
    {"Less", "7: A: T, B: T -> C: T1; T = floats; T1 = bool; 9: T = numbers; 13: T += bfloat16;"},
    {"LessOrEqual", "12: A: T, B: T -> C: T1; T = numbers; T1 = bool; 16: T += bfloat16;"},
    {"Log", "7: input: T -> output: T; T = floats; 13: T += bfloat16;"},
    {"Log1p", "29: input: T -> output: T; T = floats bfloat16;"},
    {"Max", "7: data_0+: T -> max: T; T = floats; 12: T = numbers; 13: T += bfloat16;"},
    {"Mean", "7: data_0+: T -> mean: T; T = floats; 13: T += bfloat16;"},
    {"Min", "7: data_0+: T -> min: T; T = floats; 12: T = numbers; 13: T += bfloat16;"},
    {"Mish", "18: X: T -> Y: T; T = floats; 22: T += bfloat16;"},
    {"Mod", "10: A: T, B: T -> C: T; T = numbers; with fmod?: 0|1; 13: T += bfloat16;"},
    {"Mul", R"(
       7: A: T, B: T -> C: T; T = floats int32 int64 uint32 uint64;
      13: T += bfloat16;
      14: T = numbers bfloat16;)"},
    {"Neg", "7: X: T -> Y: T; T = signed floats; 13: T += bfloat16;"},
    {"Not", "7: X: T -> Y: T; T = bool;"},
    {"Or", "7: A: T, B: T -> C: T1; T = bool; T1 = bool;"},
    {"PRelu", "7: X: T, slope: T -> Y: T; T = floats; 9: T += int32 int64 uint32 uint64; 16: T += bfloat16;"},
    {"Pow", R"(
       7: X: T, Y: T -> Z: T; T = floats;
      12: X: T, Y: T1 -> Z: T; T += int32 int64; T1 = numbers;
      13: T += bfloat16;
      15: T1 += bfloat16;)"},
    {"Reciprocal", "7: X: T -> Y: T; T = floats; 13: T += bfloat16;"},
    {"RegexFullMatch", "20: X: T1 -> Y: T2; T1 = string; T2 = bool; with pattern?: string;"},
    {"Relu", "7: X: T -> Y: T; T = floats; 13: T += bfloat16; 14: T += signed;"},
    {"Round", "11: X: T -> Y: T; T = floats; 22: T += bfloat16;"},
    {"Selu", "7: X: T -> Y: T; T = floats; with alpha?: float, gamma?: float; 22: T += bfloat16;"},
    {"Shrink", "9: input: T -> output: T; T = numbers; with bias?: float, lambd?: float;"},
    {"Sigmoid", "7: X: T -> Y: T; T = floats; 13: T += bfloat16;"},
    {"Sign", "9: input: T -> output: T; T = numbers; 13: T += bfloat16;"},
    {"Sin", "7: input: T -> output: T; T = floats; 22: T += bfloat16;"},
    {"Sinh", "9: input: T -> output: T; T = floats; 22: T += bfloat16;"},
    {"Softplus", "7: X: T -> Y: T; T = floats; 22: T += bfloat16;"},
    {"Softsign", "7: input: T -> output: T; T = floats; 22: T += bfloat16;"},
    {"Sqrt", "7: X: T -> Y: T; T = floats; 13: T += bfloat16;"},
    {"StringConcat", "20: X: T, Y: T -> Z: T; T = string;"},
    {"Sub", R"(
       7: A: T, B: T -> C: T; T = floats int32 int64 uint32 uint64;
      13: T += bfloat16;
      14: T = numbers bfloat16;)"},
    {"Sum", "7: data_0+: T -> sum: T; T = floats; 13: T += bfloat16;"},
    {"SwiGLU", "28: A: T, B: T -> Y: T; T = floats bfloat16; with alpha?: float;"},
    {"Swish", "24: X: T -> Y: T; T = floats bfloat16; with alpha?: float;"},
    {"Tan", "7: input: T -> output: T; T = floats; 22: T += bfloat16;"},
    {"Tanh", "7: input: T -> output: T; T = floats; 13: T += bfloat16;"},
    {"ThresholdedRelu", "7: X: T -> Y: T; T = floats; with alpha?: float; 22: T += bfloat16;"},
    {"Where", "9: condition: B, X: T, Y: T -> output: T; B = bool; T = basic; 16: T += bfloat16;"},
    {"Xor", "7: A: T, B: T -> C: T1; T = bool; T1 = bool;"},
});

}  // namespace

Rows elementwise_rows() { return kRows; }

}  // namespace slicewise::signatures
