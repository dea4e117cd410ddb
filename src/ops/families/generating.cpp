// Operators that make a tensor from attributes or from a few numbers.
#include <cmath>

#include "ops/families/rules.h"

namespace slicewise::rules {
namespace {

void infer_constant(Op& op) {
  if (op.node.attributes.empty()) op.malformed("it needs an attribute");
  const Attribute& value = op.node.attributes[0];
  if (value.is_reference) return;
  Tensor& out = op.output(0);
  if (value.literal != nullptr) {
    out = op.load(*value.literal);
    return;
  }
  const bool is_list = value.type == AttributeType::Ints || value.type == AttributeType::Strings;
  op.set(0, is_list ? Dims{op.list_length(value.name)} : Dims());
  switch (value.type) {
    case AttributeType::Int: out.dtype = DType::Int64; return op.set_values(0, Dims{value.integer});
    case AttributeType::Ints:
      out.dtype = DType::Int64;
      return op.set_values(0, Dims(value.integers.begin(), value.integers.end()));
    case AttributeType::Float:
      out.dtype = DType::Float;
      return op.set_elements(0, Elements{op.keep(Real(value.number, DType::Float))});
    case AttributeType::String:
    case AttributeType::Strings: out.dtype = DType::String; break;
    default: op.malformed("its attribute holds no value");
  }
}

void set_sizes(Op& op, Shape sizes) {
  for (const Dim size : sizes) op.require(at_least(size, 0), "the shape {} has a negative dim", sizes);
  op.set(0, sizes);
}

void infer_constant_of_shape(Op& op) {
  const Attribute* value = op.attribute("value", AttributeType::Tensor);
  if (value != nullptr && (value->literal == nullptr || value->literal->count() != 1))
    op.malformed("its value is not one element");
  constexpr std::string_view kFloatZero("\0\0\0\0", sizeof(float));
  const Tensor fill = op.load(value != nullptr ? *value->literal : Literal{.dtype = DType::Float, .bytes = kFloatZero});
  op.output(0).dtype = fill.dtype;
  set_sizes(op, op.elements(0));
  if (!fill.has_values) return;
  if (const auto count = op.small_output()) return op.set_elements(0, Elements(*count, fill.element(0)));
  if (fill.has_integers()) op.output(0).extremes = op.arena().make(Extremes{fill.values[0], fill.values[0]});
}

void infer_integer_range(Op& op) {
  const Dim start = op.scalar(0);
  const Dim delta = op.has(2) ? op.scalar(2) : 1;
  op.require(not_equal(delta, 0), "its step is 0");
  const Dim limit = op.scalar(1);
  const bool may_wrap = start != 0 && !(op.is_size(start) && op.is_size(limit));
  const Dim span = may_wrap ? fit(op, limit - start, op.input(0).dtype) : limit - start;
  if (span.is_unknown()) return op.set(0, {op.unknown(Reason::ValueDependent)});
  const Window steps{start, delta, max(ceil_div(span, delta), 0)};
  op.set(0, {steps.count});
  if (const auto count = op.small_output()) {
    Dims values;
    for (std::size_t i = 0; i < *count; ++i) values.push_back(steps.at(i));
    op.set_values(0, values);
  } else if (delta.is_constant()) {
    const Extremes ends = delta.offset() > 0 ? Extremes{start, steps.last()} : Extremes{steps.last(), start};
    op.output(0).extremes = op.arena().make(ends);
  }
}

// onnxruntime divides in double precision; the text leaves the precision open.
void infer_float_range(Op& op) {
  const Real delta = op.has(2) ? op.real(2) : Real(1, op.input(0).dtype);
  const DType narrow = op.input(0).dtype == DType::Double ? DType::Double : DType::Float;
  const Real span = op.real(1).cast(narrow) - op.real(0).cast(narrow);
  const Dim count = max(op.to_integer(span.cast(DType::Double) / delta.cast(DType::Double), Rounding::Up), 0);
  if (!span.constant() || count.is_unknown()) return op.set(0, {count});
  const Real wide = op.real(1).cast(DType::Double) - op.real(0).cast(DType::Double);
  const Dim other = max((wide / delta.cast(DType::Double)).to_integer(Rounding::Up), 0);
  op.set(0, {op.agreed(count, other, "the length of this Range depends on the precision in which it is computed")});
}

void infer_random(Op& op) {
  op.output(0).dtype = dtype_attribute(op, "dtype").value_or(DType::Float);
  const auto sizes = op.required("shape", AttributeType::Ints).integers;
  set_sizes(op, Dims(sizes.begin(), sizes.end()));
  op.unknown(Reason::ValueDependent);
}

void infer_random_like(Op& op) {
  op.output(0).dtype = dtype_attribute(op, "dtype").value_or(op.input(0).dtype);
  infer_same_shape(op);
  op.unknown(Reason::ValueDependent);
}

void infer_multinomial(Op& op) {
  op.output(0).dtype = dtype_attribute(op, "dtype").value_or(DType::Int32);
  op.set(0, {op.shape(0, 2)[0], op.positive("sample_size", 1)});
  op.unknown(Reason::ValueDependent);
}

constexpr auto kGeneratingOperators = std::to_array<Operator>({
    {"Constant", {0, 0}, {kByRule}, infer_constant},
    {"ConstantOfShape", {}, {kByRule}, infer_constant_of_shape},
    {"Range", {3, 3}, {kByRule}, infer_range, kDecides},
    {"RandomNormal RandomUniform", {0, 0}, {kByRule}, infer_random, kRandom},
    {"EyeLike", {}, {kByRule}, infer_random_like},
    {"Bernoulli RandomNormalLike RandomUniformLike", {}, {kByRule}, infer_random_like, kRandom},
    {"Multinomial", {}, {kByRule}, infer_multinomial, kRandom},
});

constexpr auto kGeneratingSignatures = std::to_array<SignatureText>({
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

Family generating_family() { return {"", kGeneratingOperators, kGeneratingSignatures}; }

std::optional<DType> dtype_attribute(const Op& op, std::string_view name) {
  const std::int64_t number = op.integer(name, 0);
  return number == 0 ? std::nullopt : std::optional(to_dtype(number));
}

void infer_range(Op& op) {
  op.output(0).dtype = op.input(0).dtype;
  if (is_integer(op.input(0).dtype)) {
    infer_integer_range(op);
  } else {
    infer_float_range(op);
  }
}

}  // namespace slicewise::rules
