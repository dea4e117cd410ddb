// The signatures of the generating operators. signature.h describes the text.
#include "infer/signatures/rows.h"

namespace slicewise::signatures {
namespace {

constexpr auto kRows = std::to_array<Row>({
    {"Bernoulli", R"(
      15: input: T1 -> output: T2; T1 = floats; T2 = numbers bfloat16 bool; with dtype?: int, seed?: float;
      22: T1 += bfloat16;)"},
    {"Constant", R"(
       7: -> output: T; T = floats; with value: tensor;
       9: T = basic;
      11: with sparse_value?: sparse_tensor, value?: tensor;
      12: with value_float?: float, value_floats?: floats, value_int?: int, value_ints?: ints,
            value_string?: string, value_strings?: strings;
      13: T += bfloat16;
      19: T += float8s;
      21: T += int4s;
      23: T += float4e2m1;
      24: T += float8e8m0;
      25: T += int2s;)"},
    {"ConstantOfShape", R"(
       9: input: T1 -> output: T2; T1 = int64; T2 = numbers bool; with value?: tensor;
      20: T2 += float8s bfloat16;
      21: T2 += int4s;
      23: T2 += float4e2m1;
      24: T2 += float8e8m0;
      25: T2 += int2s;)"},
    {"EyeLike", R"(
       9: input: T1 -> output: T2; T1 = numbers bool; T2 = numbers bool; with dtype?: int, k?: int;
      22: T1 += bfloat16; T2 += bfloat16;)"},
    {"Multinomial", R"(
       7: input: T1 -> output: T2; T1 = floats; T2 = int32 int64; with dtype?: int, sample_size?: int, seed?: float;
      22: T1 += bfloat16;)"},
    {"RandomNormal", R"(
       7: -> output: T; T = floats; with dtype?: int, mean?: float, scale?: float, seed?: float, shape: ints;
      22: T += bfloat16;)"},
    {"RandomNormalLike", R"(
       7: input: T1 -> output: T2; T1 = basic; T2 = floats;
          with dtype?: int, mean?: float, scale?: float, seed?: float;
      22: T1 += bfloat16; T2 += bfloat16;)"},
    {"RandomUniform", R"(
       7: -> output: T; T = floats; with dtype?: int, high?: float, low?: float, seed?: float, shape: ints;
      22: T += bfloat16;)"},
    {"RandomUniformLike", R"(
       7: input: T1 -> output: T2; T1 = basic; T2 = floats;
          with dtype?: int, high?: float, low?: float, seed?: float;
      22: T1 += bfloat16; T2 += bfloat16;)"},
    {"Range", R"(
      11: start: T, limit: T, delta: T -> output: T; T = float32 float64 int16 int32 int64;
      27: T += bfloat16 float16; with stash_type?: int;)"},
});

}  // namespace

Rows generating_rows() { return kRows; }

}  // namespace slicewise::signatures
