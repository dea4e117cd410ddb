// The signatures of the indexing operators. signature.h describes the text.
#include "infer/signatures/rows.h"

namespace slicewise::signatures {
namespace {

constexpr auto kRows = std::to_array<Row>({
    {"Gather", R"(
       7: data: T, indices: Tind -> output: T; T = basic; Tind = int32 int64; with axis?: int;
      13: T += bfloat16;)"},
    {"GatherElements", R"(
      11: data: T, indices: Tind -> output: T; T = basic; Tind = int32 int64; with axis?: int;
      13: T += bfloat16;)"},
    {"GatherND", R"(
      11: data: T, indices: int64 -> output: T; T = basic;
      12: with batch_dims?: int;
      13: T += bfloat16;
      29: data: T, indices: Tind -> output: T; Tind = int32 int64;)"},
    {"OneHot", R"(
       9: indices: T1, depth: T2, values: T3 -> output: T3; T1 = numbers; T2 = numbers; T3 = basic; with axis?: int;
      28: T3 += bfloat16;)"},
    {"ReverseSequence", R"(
      10: input: T, sequence_lens: int64 -> Y: T; T = basic; with batch_axis?: 0|1, time_axis?: 0|1;
      28: T += bfloat16;)"},
    {"Scatter", R"(
       9: data: T, indices: Tind, updates: T -> output: T; T = basic; Tind = int32 int64; with axis?: int;
      11: removed;)"},
    {"ScatterElements", R"(
      11: data: T, indices: Tind, updates: T -> output: T; T = basic; Tind = int32 int64; with axis?: int;
      13: T += bfloat16;
      16: with reduction?: string;)"},
    {"ScatterND", R"(
      11: data: T, indices: int64, updates: T -> output: T; T = basic;
      13: T += bfloat16;
      16: with reduction?: string;
      29: data: T, indices: Tind, updates: T -> output: T; Tind = int32 int64;)"},
    {"TensorScatter", R"(
      24: past_cache: T, update: T, write_indices?: int64 -> present_cache: T;
          T = basic float8s int4s bfloat16 float4e2m1 float8e8m0; with axis?: int, mode?: linear|circular;)"},
    {"TopK", R"(
       7: X: T -> Values: T, Indices: I; T = floats; I = int64; with axis?: int, k: int;
      10: X: T, K: int64 -> Values: T, Indices: I; without k;
      11: T = numbers; with largest?: int, sorted?: int;
      24: T += bfloat16;)"},
    {"Trilu", "14: input: T, k?: int64 -> output: T; T = basic bfloat16; with upper?: int;"},
});

}  // namespace

Rows indexing_rows() { return kRows; }

}  // namespace slicewise::signatures
