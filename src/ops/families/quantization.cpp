// Operators that quantise and pack.
#include <bit>

#include "ops/families/operands.h"
#include "ops/families/rules.h"

namespace slicewise::rules {
namespace {

// One scale serves the whole tensor, each index of an axis, or each block along an axis.
void require_scales(Op& op) {
  if (!has_shape(op, 0) || !has_shape(op, 1)) return;
  const Shape x = op.shape(0);
  const Shape scale = op.shape(1);
  if (scale.empty() || (scale.size() == 1 && scale[0] == 1)) return require_one(op, 2, "the zero point");
  // It may be one scale after all, and then the axis does not matter.
  if (scale.size() == 1 && !proves(not_equal(scale[0], 1))) return;
  const std::size_t axis = op.axis(op.integer("axis", 1), x.size());
  const std::int64_t block = op.integer("block_size", 0);
  if (block <= 0) {
    require_shape(op, 1, {x[axis]}, "the scale");
    require_shape(op, 2, {x[axis]}, "the zero point");
    return;
  }
  for (const std::size_t i : {1U, 2U}) {
    if (!has_shape(op, i)) continue;
    const Shape blocks = op.shape(i, x.size(), x.size());
    for (std::size_t k = 0; k < x.size(); ++k)
      op.require_equal(k == axis ? ceil_div(x[k], block) : x[k], blocks[k], "the blocks and their scales");
  }
}

void infer_dynamic_quantize(Op& op) {
  op.set(0, op.shape(0));
  op.set(1, Shape());
  op.set(2, Shape());
}

void infer_dequantize_packed(Op& op) {
  op.output(0).dtype = dtype_attribute(op, "output_dtype").value_or(DType::Float);
  const auto sizes = op.required("shape", AttributeType::Ints).integers;
  if (std::ranges::any_of(sizes, [](std::int64_t size) { return size < 0; }))
    op.malformed("'shape' has a negative dim");
  op.set(0, Dims(sizes.begin(), sizes.end()));
}

// A group of codes below a radix takes as many bits as its largest value.
void infer_pack(Op& op) {
  constexpr std::int64_t kLargestGroup = 64;  // More codes overflow 64 bits even in radix 2.
  const DType word = dtype_attribute(op, "output_type").value_or(DType::Uint8);
  op.output(0).dtype = word;
  const bool by_bits = op.node.attribute("bits") != nullptr;
  const std::int64_t group = by_bits ? 1 : op.positive("group_size");
  const auto values = by_bits || group > kLargestGroup
                          ? std::nullopt
                          : product(Dims(static_cast<std::size_t>(group), op.positive("radix"))).constant();
  Dim width = by_bits ? op.positive("bits") : Dim::unknown();
  if (values) width = std::bit_width(static_cast<std::uint64_t>(*values - 1));
  Dims shape(op.shape(0, 1));
  Dim& size = shape[op.axis(op.integer("axis", -1), shape.size())];
  size = ceil_div(ceil_div(size, group) * width, bits_of(word));
  op.set(0, shape);
}

void infer_unpack(Op& op) {
  Dims shape(op.shape(0, 1));
  const Dim count = op.scalar(1);
  op.require(at_least(count, 0), "its count is {}", count);
  shape[op.axis(op.integer("axis", -1), shape.size())] = count;
  op.set(0, shape);
}

constexpr auto kQuantizationOperators = std::to_array<Operator>({
    {"QuantizeLinear", {2, 3}, {kByRule}, infer_quantize, kQuantizes | kDecides},
    {"DequantizeLinear", {2, 3}, {kByRule}, infer_dequantize, kQuantizes},
    {"DynamicQuantizeLinear",
     {1, 1, 3},
     {DType::Uint8, DType::Float, DType::Uint8},
     infer_dynamic_quantize,
     kQuantizes | kDecides},
    {"DequantizePacked", {}, {kByRule}, infer_dequantize_packed},
    {"Pack", {}, {kByRule}, infer_pack},
    {"Unpack", {2, 2}, {DType::Uint8}, infer_unpack},
});

constexpr auto kQuantizationSignatures = std::to_array<SignatureText>({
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

Family quantization_family() { return {"", kQuantizationOperators, kQuantizationSignatures}; }

void infer_quantize(Op& op) {
  op.output(0).dtype = op.has(2) ? op.input(2).dtype : dtype_attribute(op, "output_dtype").value_or(DType::Uint8);
  infer_same_shape(op);
  require_scales(op);
}

void infer_dequantize(Op& op) {
  op.output(0).dtype = dtype_attribute(op, "output_dtype").value_or(op.input(1).dtype);
  infer_same_shape(op);
  require_scales(op);
}

}  // namespace slicewise::rules
