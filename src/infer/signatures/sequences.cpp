// The signatures of the sequence operators. signature.h describes the text.
#include "infer/signatures/rows.h"

namespace slicewise::signatures {
namespace {

constexpr auto kRows = std::to_array<Row>({
    {"ConcatFromSequence", R"(
      11: input_sequence: S -> concat_result: T; S = seq/basic; T = basic; with axis: int, new_axis?: int;)"},
    {"Optional", R"(
      15: input?: V -> output: O; V = basic seq/basic; O = optional/basic optional/seq/basic; with type?: type;
      28: V += float8s float6s int4s int2s bfloat16 float4e2m1 float8e8m0 seq/float8s seq/float6s seq/int4s
            seq/int2s seq/bfloat16 seq/float4e2m1 seq/float8e8m0;
          O += optional/float8s optional/float6s optional/int4s optional/int2s optional/bfloat16 optional/float4e2m1
            optional/float8e8m0 optional/seq/float8s optional/seq/float6s optional/seq/int4s optional/seq/int2s
            optional/seq/bfloat16 optional/seq/float4e2m1 optional/seq/float8e8m0;)"},
    {"OptionalGetElement", R"(
      15: input: O -> output: V; O = optional/basic optional/seq/basic; V = basic seq/basic;
      18: O += basic seq/basic;
      28: O += float8s float6s int4s int2s bfloat16 float4e2m1 float8e8m0 seq/float8s seq/float6s seq/int4s
            seq/int2s seq/bfloat16 seq/float4e2m1 seq/float8e8m0 optional/float8s optional/float6s optional/int4s
            optional/int2s optional/bfloat16 optional/float4e2m1 optional/float8e8m0 optional/seq/float8s
            optional/seq/float6s optional/seq/int4s optional/seq/int2s optional/seq/bfloat16 optional/seq/float4e2m1
            optional/seq/float8e8m0;
          V += float8s float6s int4s int2s bfloat16 float4e2m1 float8e8m0 seq/float8s seq/float6s seq/int4s
            seq/int2s seq/bfloat16 seq/float4e2m1 seq/float8e8m0;)"},
    {"OptionalHasElement", R"(
      15: input: O -> output: B; O = optional/basic optional/seq/basic; B = bool;
      18: input?: O -> output: B; O += basic seq/basic;
      28: O += float8s float6s int4s int2s bfloat16 float4e2m1 float8e8m0 seq/float8s seq/float6s seq/int4s
            seq/int2s seq/bfloat16 seq/float4e2m1 seq/float8e8m0 optional/float8s optional/float6s optional/int4s
            optional/int2s optional/bfloat16 optional/float4e2m1 optional/float8e8m0 optional/seq/float8s
            optional/seq/float6s optional/seq/int4s optional/seq/int2s optional/seq/bfloat16 optional/seq/float4e2m1
            optional/seq/float8e8m0;)"},
    {"SequenceAt", "11: input_sequence: S, position: I -> tensor: T; S = seq/basic; T = basic; I = int32 int64;"},
    {"SequenceConstruct", "11: inputs+: T -> output_sequence: S; T = basic; S = seq/basic;"},
    {"SequenceEmpty", "11: -> output: S; S = seq/basic; with dtype?: int;"},
    {"SequenceErase", "11: input_sequence: S, position?: I -> output_sequence: S; S = seq/basic; I = int32 int64;"},
    {"SequenceInsert", R"(
      11: input_sequence: S, tensor: T, position?: I -> output_sequence: S; T = basic; S = seq/basic;
          I = int32 int64;)"},
    {"SequenceLength", "11: input_sequence: S -> length: I; S = seq/basic; I = int64;"},
    {"SequenceMap", R"(
      17: input_sequence: S, additional_inputs*: any V -> out_sequence+: any S; S = seq/basic; V = basic seq/basic;
          with body: graph;)"},
    {"SplitToSequence", R"(
      11: input: T, split?: I -> output_sequence: S; T = basic; I = int32 int64; S = seq/basic;
          with axis?: int, keepdims?: int;
      24: T += bfloat16; S += seq/bfloat16;)"},
});

}  // namespace

Rows sequence_rows() { return kRows; }

}  // namespace slicewise::signatures
