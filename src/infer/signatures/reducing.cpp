// The signatures of the reducing operators. signature.h describes the text.
#include "infer/signatures/rows.h"

namespace slicewise::signatures {
namespace {

constexpr auto kRows = std::to_array<Row>({
    {"ArgMax", R"(
       7: data: T -> reduced: int64; T = numbers; with axis?: int, keepdims?: int;
      12: with select_last_index?: int;
      13: T += bfloat16;)"},
    {"ArgMin", R"(
       7: data: T -> reduced: int64; T = numbers; with axis?: int, keepdims?: int;
      12: with select_last_index?: int;
      13: T += bfloat16;)"},
    {"CumProd", R"(
      26: x: T, axis: T2 -> y: T; T = floats bfloat16 int32 int64 uint32 uint64; T2 = int32 int64;
          with exclusive?: int, reverse?: int;)"},
    {"CumSum", R"(
      11: x: T, axis: T2 -> y: T; T = float32 float64 int32 int64 uint32 uint64; T2 = int32 int64;
          with exclusive?: 0|1, reverse?: 0|1;
      14: T += bfloat16 float16;)"},
    {"Hardmax", "7: input: T -> output: T; T = floats; with axis?: int; 13: T += bfloat16;"},
    {"LogCumSumExp", "29: X: T -> Y: T; T = floats bfloat16; with axis?: int;"},
    {"LogSoftmax", "7: input: T -> output: T; T = floats; with axis?: int; 13: T += bfloat16;"},
    {"LpNormalization", "7: input: T -> output: T; T = floats; with axis?: int, p?: 1|2; 22: T += bfloat16;"},
    {"NegativeLogLikelihoodLoss", R"(
      12: input: T, target: Tind, weight?: T -> loss: T; T = floats; Tind = int32 int64;
          with ignore_index?: int, reduction?: string;
      22: T += bfloat16;)"},
    {"ReduceL1", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      13: T += bfloat16;
      18: data: T, axes?: int64 -> reduced: T; with noop_with_empty_axes?: int; without axes;)"},
    {"ReduceL2", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      13: T += bfloat16;
      18: data: T, axes?: int64 -> reduced: T; with noop_with_empty_axes?: int; without axes;)"},
    {"ReduceLogSum", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      13: T += bfloat16;
      18: data: T, axes?: int64 -> reduced: T; with noop_with_empty_axes?: int; without axes;
      28: T = floats bfloat16;)"},
    {"ReduceLogSumExp", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      13: T += bfloat16;
      18: data: T, axes?: int64 -> reduced: T; with noop_with_empty_axes?: int; without axes;
      28: T = floats bfloat16;)"},
    {"ReduceMax", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      12: T += int8 uint8;
      13: T += bfloat16;
      18: data: T, axes?: int64 -> reduced: T; with noop_with_empty_axes?: int; without axes;
      20: T += bool;)"},
    {"ReduceMean", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      13: T += bfloat16;
      18: data: T, axes?: int64 -> reduced: T; with noop_with_empty_axes?: int; without axes;)"},
    {"ReduceMin", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      12: T += int8 uint8;
      13: T += bfloat16;
      18: data: T, axes?: int64 -> reduced: T; with noop_with_empty_axes?: int; without axes;
      20: T += bool;)"},
    {"ReduceProd", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      13: T += bfloat16;
      18: data: T, axes?: int64 -> reduced: T; with noop_with_empty_axes?: int; without axes;)"},
    {"ReduceSum", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      13: data: T, axes?: int64 -> reduced: T; T += bfloat16; with noop_with_empty_axes?: int; without axes;)"},
    {"ReduceSumSquare", R"(
       7: data: T -> reduced: T; T = floats int32 int64 uint32 uint64; with axes?: ints, keepdims?: int;
      13: T += bfloat16;
      18: data: T, axes?: int64 -> reduced: T; with noop_with_empty_axes?: int; without axes;)"},
    {"Softmax", "7: input: T -> output: T; T = floats; with axis?: int; 13: T += bfloat16;"},
    {"SoftmaxCrossEntropyLoss", R"(
      12: scores: T, labels: Tind, weights?: T -> output: T, log_prob?: T; T = floats; Tind = int32 int64;
          with ignore_index?: int, reduction?: string;
      13: T += bfloat16;)"},
});

}  // namespace

Rows reducing_rows() { return kRows; }

}  // namespace slicewise::signatures
