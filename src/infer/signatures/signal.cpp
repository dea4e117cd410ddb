// The signatures of the signal operators. signature.h describes the text.
#include "infer/signatures/rows.h"

namespace slicewise::signatures {
namespace {

constexpr auto kRows = std::to_array<Row>({
    {"BlackmanWindow", R"(
      17: size: T1 -> output: T2; T1 = int32 int64; T2 = numbers bfloat16;
          with output_datatype?: int, periodic?: int;)"},
    {"DFT", R"(
      17: input: T1, dft_length?: T2 -> output: T1; T1 = floats bfloat16; T2 = int32 int64;
          with axis?: int, inverse?: int, onesided?: int;
      20: input: T1, dft_length?: T2, axis?: int64 -> output: T1; without axis;)"},
    {"HammingWindow", R"(
      17: size: T1 -> output: T2; T1 = int32 int64; T2 = numbers bfloat16;
          with output_datatype?: int, periodic?: int;
      29: with alpha?: float, beta?: float;)"},
    {"HannWindow", R"(
      17: size: T1 -> output: T2; T1 = int32 int64; T2 = numbers bfloat16;
          with output_datatype?: int, periodic?: int;)"},
    {"MelWeightMatrix", R"(
      17: num_mel_bins: T1, dft_length: T1, sample_rate: T1, lower_edge_hertz: T2,
            upper_edge_hertz: T2 -> output: T3; T1 = int32 int64; T2 = floats bfloat16; T3 = numbers bfloat16;
          with output_datatype?: int;)"},
    {"STFT", R"(
      17: signal: T1, frame_step: T2, window?: T1, frame_length?: T2 -> output: T1; T1 = floats bfloat16;
          T2 = int32 int64; with onesided?: int;)"},
});

}  // namespace

Rows signal_rows() { return kRows; }

}  // namespace slicewise::signatures
