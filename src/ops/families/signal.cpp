// Fourier transforms and their windows.
#include "ops/families/rules.h"

namespace slicewise::rules {
namespace {

// From this opset on, DFT's axis is an input, and defaults to the last signal axis instead of the first.
constexpr std::int64_t kAxisAsInput = 20;

Dim one_sided(Dim length) { return floor_div(length, 2) + 1; }

Dim size_input(Op& op, std::size_t i) {
  const Dim size = op.scalar(i);
  op.require(at_least(size, 0), "input {} is {}, which is no size", i, size);
  return size;
}

void infer_window(Op& op) {
  op.output(0).dtype = dtype_attribute(op, "output_datatype").value_or(DType::Float);
  op.set(0, {size_input(op, 0)});
}

void infer_mel_weight_matrix(Op& op) {
  op.output(0).dtype = dtype_attribute(op, "output_datatype").value_or(DType::Float);
  op.set(0, {one_sided(size_input(op, 1)), size_input(op, 0)});
  for (const std::size_t i : {2U, 3U, 4U}) op.require_equal(product(op.shape(i)), 1, "the elements of an input and 1");
}

// The last axis holds the real and imaginary parts.
void infer_dft(Op& op) {
  Dims shape(op.shape(0, 2));
  op.set(0, Dims(shape.size(), Dim::unknown()));
  const Dim stated = op.has(2) ? op.scalar(2) : op.integer("axis", op.opset < kAxisAsInput ? 1 : -2);
  Dim& size = shape[op.axes(Dims{stated}, shape.size())[0]];
  if (!op.has(2) && &size == &shape.back() && op.attribute("axis", AttributeType::Int) != nullptr)
    op.cannot_run("its axis is that of the real and imaginary parts");
  const bool half = op.flag("onesided");
  const bool to_real = half && op.flag("inverse");
  const Dim length = op.has(1) ? size_input(op, 1) : (to_real ? max(2 * (size - 1), 0) : size);
  size = half && !to_real ? one_sided(length) : length;
  shape.back() = to_real ? 1 : 2;
  op.set(0, shape);
}

void infer_stft(Op& op) {
  const Shape signal = op.shape(0, 2, 3);
  const Dim step = op.scalar(1);
  op.require(at_least(step, 1), "its frame step is {}", step);
  const Dim frame = op.has(3) ? size_input(op, 3) : (op.has(2) ? op.shape(2, 1)[0] : signal[1]);
  op.require(at_most(frame, signal[1]), "a frame of {} does not fit a signal of {}", frame, signal[1]);
  op.set(0,
         {signal[0], floor_div(signal[1] - frame, step) + 1, op.flag("onesided", true) ? one_sided(frame) : frame, 2});
}

constexpr auto kSignalOperators = std::to_array<Operator>({
    {"BlackmanWindow HammingWindow HannWindow", {}, {kByRule}, infer_window},
    {"MelWeightMatrix", {5, 5}, {kByRule}, infer_mel_weight_matrix},
    {"DFT", {1, 3}, {like(0)}, infer_dft},
    {"STFT", {2, 4}, {like(0)}, infer_stft},
});

constexpr auto kSignalSignatures = std::to_array<SignatureText>({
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

Family signal_family() { return {"", kSignalOperators, kSignalSignatures}; }

}  // namespace slicewise::rules
