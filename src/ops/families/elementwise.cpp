// Operators that map elements one by one, with broadcasting.
#include <cmath>

#include "ops/families/rules.h"

namespace slicewise::rules {
namespace {

// The opsets from which Dropout's mask is bool, and Clip's bounds are inputs.
constexpr std::int64_t kBoolMask = 10;
constexpr std::int64_t kClipBoundsAsInputs = 11;

Dim sign_of(Op& op, const Real& real) { return op.note_ranges(real.ranges()) ? real.sign() : Dim::unknown(); }

// Whether a runtime that computes with this integer in double precision gets it right.
bool is_exact_in_double(Op& op, Dim value) {
  constexpr std::int64_t kLimit = (std::int64_t{1} << std::numeric_limits<double>::digits) - 1;
  return range(value).within({-kLimit, kLimit}) || (!value.is_constant() && op.is_size(value));
}

// A condition's constant saturates near the ends of int64, which only a size never notices.
bool has_sentinel(Dim a, Dim b) {
  constexpr Interval kPlain{-kFar, kFar};
  return !kPlain.contains(a.offset()) || !kPlain.contains(b.offset());
}

Dim compute_integer(Op& op, Arithmetic arithmetic, Dim a, Dim b, DType dtype) {
  switch (arithmetic) {
    case Arithmetic::Add: return fit(op, a + b, dtype);
    case Arithmetic::Sub: return fit(op, a - b, dtype);
    case Arithmetic::Mul: return fit(op, a * b, dtype);
    case Arithmetic::Div: return fit(op, trunc_div(a, b), dtype);
    default: break;
  }
  const Dim chosen = arithmetic == Arithmetic::Max ? max(a, b) : min(a, b);
  if (op.is_size(a) && op.is_size(b)) return fit(op, chosen, dtype);
  return has_sentinel(a, b) ? Dim::unknown() : chosen;
}

Real compute_real(Arithmetic arithmetic, const Real& a, const Real& b) {
  switch (arithmetic) {
    case Arithmetic::Add: return a + b;
    case Arithmetic::Sub: return a - b;
    case Arithmetic::Mul: return a * b;
    case Arithmetic::Div: return a / b;
    default: return extreme(a, b, arithmetic == Arithmetic::Max);
  }
}

// Gives output 0 the values `f(x)` of input 0.
template <class Function>
void map_values(Op& op, const Function& f) {
  op.set(0, op.shape(0));
  if (!op.input(0).has_values) return;
  Elements values;
  for (std::size_t i = 0; i < op.input(0).value_count(); ++i) values.push_back(f(op.input(0).element(i)));
  op.set_elements(0, values);
}

template <class OnInteger, class OnReal>
void map_numbers(Op& op, const OnInteger& on_integer, const OnReal& on_real) {
  const DType dtype = op.input(0).dtype;
  map_values(op, [&](Element x) {
    return is_integer(dtype) ? Element(fit(op, on_integer(x.integer), dtype)) : op.keep(on_real(x.as_real()));
  });
}

void infer_broadcast(Op& op) {
  Dims shape(op.shape(0));
  for (std::size_t i = 1; i < op.input_count(); ++i) shape = op.broadcast(shape, op.shape(i));
  op.set(0, shape);
}

void require_one_type(Op& op, std::size_t first = 0) {
  for (std::size_t i = first + 1; i < op.input_count(); ++i) {
    const DType a = op.input(first).dtype;
    const DType b = op.input(i).dtype;
    if (a != b && a != DType::Undefined && b != DType::Undefined)
      op.malformed(text("its inputs are {} and {}", name_of(a), name_of(b)));
  }
}

bool all_have_values(Op& op) {
  for (std::size_t i = 0; i < op.input_count(); ++i) {
    if (!op.input(i).has_values) return false;
  }
  return op.small_output().has_value();
}

// Broadcasts the inputs, and folds their values from the left with `f`.
template <class Function>
void fold_inputs(Op& op, const Function& f) {
  infer_broadcast(op);
  if (!all_have_values(op)) return;
  const Shape shape = op.output(0).shape;
  Elements values = broadcast_values(op.input(0), shape);
  for (std::size_t i = 1; i < op.input_count(); ++i) {
    const Elements next = broadcast_values(op.input(i), shape);
    for (std::size_t k = 0; k < values.size(); ++k) values[k] = f(values[k], next[k]);
  }
  op.set_elements(0, values);
}

// Extremes combine only if each operand can reach its own while the other does: they must vary on different axes.
void combine_extremes(Op& op, Arithmetic arithmetic) {
  if (op.output(0).has_values || op.input_count() != 2 || !is_integer(op.output(0).dtype)) return;
  const auto a = op.extremes(0);
  const auto b = op.extremes(1);
  if (!a || !b) return;
  const std::size_t shared = std::min(op.shape(0).size(), op.shape(1).size());
  const auto overlap = [](Dim x, Dim y) { return x == 1 || y == 1; };
  if (!std::ranges::equal(op.shape(0).last(shared), op.shape(1).last(shared), overlap)) return;
  const bool keeps_order =
      arithmetic != Arithmetic::Mul || (proves(at_least(a->least, 0)) && proves(at_least(b->least, 0)));
  if (arithmetic == Arithmetic::Div || !keeps_order) return;
  const bool swaps = arithmetic == Arithmetic::Sub;
  const auto combine = [&](Dim x, Dim y) { return compute(op, arithmetic, x, y, op.output(0).dtype).integer; };
  const Extremes result{combine(a->least, swaps ? b->greatest : b->least),
                        combine(a->greatest, swaps ? b->least : b->greatest)};
  op.output(0).extremes = op.arena().make(result);
}

template <Arithmetic Kind>
void infer_arithmetic(Op& op) {
  require_one_type(op);
  fold_inputs(op, [&](Element a, Element b) { return compute(op, Kind, a, b, op.input(0).dtype); });
  combine_extremes(op, Kind);
}

template <Condition (*Compare)(Dim, Dim)>
void infer_comparison(Op& op) {
  require_one_type(op);
  const DType dtype = op.input(0).dtype;
  fold_inputs(op, [&](Element left, Element right) {
    if (!is_integer(dtype)) return indicator(Compare(sign_of(op, left.as_real() - right.as_real()), 0));
    const Dim a = left.integer;
    const Dim b = right.integer;
    const bool are_sizes = op.is_size(a) && op.is_size(b);
    return has_sentinel(a, b) && !are_sizes ? Dim::unknown() : indicator(Compare(a, b));
  });
}

void infer_xor(Op& op) {
  fold_inputs(op, [](Element a, Element b) { return indicator(not_equal(a.integer, b.integer)); });
}

void infer_mod(Op& op) {
  const DType dtype = op.input(0).dtype;
  fold_inputs(op, [&](Element dividend, Element divisor) {
    if (!is_integer(dtype)) return Dim::unknown();
    const Dim a = dividend.integer;
    const Dim b = divisor.integer;
    if (!op.flag("fmod")) return floor_mod(a, b);
    // onnxruntime computes fmod in double precision.
    return is_exact_in_double(op, a) && is_exact_in_double(op, b) ? a - b * trunc_div(a, b) : Dim::unknown();
  });
}

// Runtimes compute a power in floating point, so only exact results are kept.
Element real_power(Op& op, Element base, double power) {
  const DType dtype = op.input(0).dtype;
  if (power == 2) return compute(op, Arithmetic::Mul, base, base, dtype);
  if (power != 0.5) return {};
  const double square = base.as_real().constant().value_or(-1);
  const double root = std::round(std::sqrt(std::max(square, 0.0)));
  return root * root == square ? op.keep(Real(root, dtype)) : Element();
}

Dim integer_power(Op& op, Dim base, double power) {
  // The highest power of 2 in an int64.
  constexpr double kLargestPower = 62;
  // A higher power of a size may pass what a double holds exactly.
  constexpr double kLargestPowerOfSize = 3;
  if (power < 0 || power > kLargestPower || power != std::floor(power)) return Dim::unknown();
  const Dim result = product(Dims(static_cast<std::size_t>(power), base));
  const bool is_exact = is_exact_in_double(op, result) && (result.is_constant() || power <= kLargestPowerOfSize);
  return is_exact ? fit(op, result, op.input(0).dtype) : Dim::unknown();
}

void infer_pow(Op& op) {
  const bool has_whole_exponent = is_integer(op.input(1).dtype);
  fold_inputs(op, [&](Element base, Element given) {
    const Real exponent = has_whole_exponent ? Real::from_integer(given.integer, DType::Double) : given.as_real();
    const double power = exponent.constant().value_or(-1);
    return is_integer(op.input(0).dtype) ? integer_power(op, base.integer, power) : real_power(op, base, power);
  });
}

void infer_where(Op& op) {
  require_one_type(op, 1);
  infer_broadcast(op);
  if (!all_have_values(op)) return;
  const Shape shape = op.output(0).shape;
  Elements values = broadcast_values(op.input(0), shape);
  const Elements then = broadcast_values(op.input(1), shape);
  const Elements otherwise = broadcast_values(op.input(2), shape);
  for (std::size_t k = 0; k < values.size(); ++k) {
    const Condition holds = not_equal(values[k].integer, 0);
    if (const auto known = holds.constant()) {
      values[k] = *known ? then[k] : otherwise[k];
    } else {
      values[k] = op.input(1).has_integers() ? select(holds, then[k].integer, otherwise[k].integer) : Element();
    }
  }
  op.set_elements(0, values);
}

void infer_clip(Op& op) {
  const DType dtype = op.input(0).dtype;
  if (op.opset < kClipBoundsAsInputs) return infer_same_shape(op);
  map_values(op, [&](Element x) {
    for (const auto& [i, clamp] : {std::pair(1U, Arithmetic::Max), std::pair(2U, Arithmetic::Min)}) {
      if (op.has(i))
        x = op.input(i).value_count() == 1 ? compute(op, clamp, x, op.input(i).element(0), dtype) : Element();
    }
    return x;
  });
}

void cast_to(Op& op, DType to) {
  op.output(0).dtype = to;
  const DType from = op.input(0).dtype;
  if (!op.input(0).ranked) return;
  if (from == to || (to == DType::Int64 && is_integer(from) && from != DType::Uint64)) return op.reshape(op.shape(0));
  if (!is_integer(to) && !is_float(to)) return infer_same_shape(op);
  map_values(op, [&](Element x) -> Element {
    if (is_float(to)) return op.keep(is_integer(from) ? Real::from_integer(x.integer, to) : x.as_real().cast(to));
    if (to == DType::Bool) return indicator(not_equal(is_integer(from) ? x.integer : sign_of(op, x.as_real()), 0));
    return fit(op, is_integer(from) ? x.integer : op.to_integer(x.as_real(), Rounding::TowardsZero), to);
  });
  const Extremes* extremes = to == DType::Int32 && from == DType::Int64 ? op.input(0).extremes : nullptr;
  const auto survives = [&](Dim bound) { return op.is_size(bound) && range_of(to).contains(bound.offset()); };
  if (extremes != nullptr && survives(extremes->least) && survives(extremes->greatest))
    op.output(0).extremes = extremes;
}

void infer_cast(Op& op) { cast_to(op, to_dtype(op.integer("to"))); }
void infer_cast_like(Op& op) { cast_to(op, op.input(1).dtype); }

void infer_bit_cast(Op& op) {
  op.output(0).dtype = to_dtype(op.integer("to"));
  infer_same_shape(op);
}

void infer_identity(Op& op) { op.output(0) = op.input(0); }

void infer_not(Op& op) {
  map_values(op, [](Element x) { return indicator(equal(x.integer, 0)); });
}

void infer_neg(Op& op) { map_numbers(op, std::negate(), std::negate()); }

void infer_abs(Op& op) {
  map_numbers(
      op, [](Dim x) { return max(x, -x); },
      [](const Real& x) { return x.constant() == 0.0 ? Real() : extreme(x, -x, true); });
}

void infer_relu(Op& op) {
  map_numbers(
      op, [](Dim x) { return max(x, 0); }, [&](const Real& x) { return extreme(x, Real(0, op.input(0).dtype), true); });
}

void infer_sign(Op& op) {
  map_numbers(op, [](Dim x) { return min(max(x, -1), 1); }, [](const Real&) { return Real(); });
}

template <Rounding Direction>
void infer_rounding(Op& op) {
  map_numbers(op, std::identity(), [](const Real& x) { return x.rounded(Direction); });
}

// For functions that IEEE 754 rounds exactly, so every runtime agrees.
template <class Function>
void map_constants(Op& op, const Function& f) {
  map_numbers(
      op, [](Dim) { return Dim::unknown(); },
      [&](const Real& x) { return x.constant() ? Real(f(*x.constant()), op.input(0).dtype) : Real(); });
}

void infer_sqrt(Op& op) {
  map_constants(op, [](double x) { return std::sqrt(x); });
}

void infer_round(Op& op) {
  map_constants(op, [](double x) { return std::nearbyint(x); });
}

void infer_reciprocal(Op& op) {
  map_numbers(op, [](Dim) { return Dim::unknown(); }, [&](const Real& x) { return Real(1, op.input(0).dtype) / x; });
}

// The text lets only the slope broadcast; onnxruntime lets both, but plans for the shape of the input.
void infer_prelu(Op& op) {
  const Shape x = op.shape(0);
  const Shape slope = op.shape(1);
  bool widens = slope.size() > x.size();
  for (std::size_t i = 1; !widens && i <= slope.size(); ++i) widens = x.last(i)[0] == 1 && slope.last(i)[0] != 1;
  if (!widens) return infer_broadcast(op);
  const Dim open = op.agreed(0, 1, "only onnxruntime lets the slope be larger than the input");
  if (slope.size() <= x.size()) op.set(0, Dims(x.size(), open));
}

void infer_dropout(Op& op) {
  if (op.opset < kBoolMask) op.output(1).dtype = op.input(0).dtype;
  infer_same_shape(op);
}

using enum DType;

constexpr auto kElementwiseOperators = std::to_array<Operator>({
    {"Acos Acosh Asin Asinh Atan Atanh BitwiseNot Celu Cos Cosh Elu Erf Exp Expm1 Gelu HardSigmoid HardSwish LeakyRelu "
     "Log Log1p Mish Selu Sigmoid Sin Sinh Softplus Softsign Swish Tan Tanh",
     {},
     {like(0)},
     infer_same_shape,
     kElementwise},
    {"Shrink ThresholdedRelu", {}, {like(0)}, infer_same_shape, kElementwise | kDecides},
    {"IsInf IsNaN RegexFullMatch", {}, {Bool}, infer_same_shape, kElementwise},
    {"Identity MemcpyFromHost MemcpyToHost", {}, {kByRule}, infer_identity},
    {"Dropout", {1, 3, 2}, {like(0), Bool}, infer_dropout, kRandom},
    {"Not", {}, {Bool}, infer_not, kElementwise},
    {"Neg", {}, {like(0)}, infer_neg, kElementwise},
    {"Abs", {}, {like(0)}, infer_abs, kElementwise},
    {"Relu", {}, {like(0)}, infer_relu, kElementwise},
    {"Sign", {}, {like(0)}, infer_sign, kElementwise | kDecides},
    {"Floor", {}, {like(0)}, infer_rounding<Rounding::Down>, kElementwise | kDecides},
    {"Ceil", {}, {like(0)}, infer_rounding<Rounding::Up>, kElementwise | kDecides},
    {"Round", {}, {like(0)}, infer_round, kElementwise | kDecides},
    {"Sqrt", {}, {like(0)}, infer_sqrt, kElementwise},
    {"Reciprocal", {}, {like(0)}, infer_reciprocal, kElementwise},
    {"Clip", {1, 3}, {like(0)}, infer_clip, kElementwise},
    {"Cast", {}, {kByRule}, infer_cast, kElementwise, 6},
    {"CastLike", {2, 2}, {kByRule}, infer_cast_like, kDecides},
    {"BitCast", {}, {kByRule}, infer_bit_cast, kDecides},
    {"Add", {2, 2}, {like(0)}, infer_arithmetic<Arithmetic::Add>, kElementwise | kBroadcasts | kCommutative, 7},
    {"Sub", {2, 2}, {like(0)}, infer_arithmetic<Arithmetic::Sub>, kElementwise | kBroadcasts, 7},
    {"Mul", {2, 2}, {like(0)}, infer_arithmetic<Arithmetic::Mul>, kElementwise | kBroadcasts | kCommutative, 7},
    {"Div", {2, 2}, {like(0)}, infer_arithmetic<Arithmetic::Div>, kElementwise | kBroadcasts, 7},
    {"Sum", {1, kMany}, {like(0)}, infer_arithmetic<Arithmetic::Add>, kElementwise | kCommutative},
    {"Min", {1, kMany}, {like(0)}, infer_arithmetic<Arithmetic::Min>, kElementwise | kBroadcasts | kCommutative},
    {"Max", {1, kMany}, {like(0)}, infer_arithmetic<Arithmetic::Max>, kElementwise | kBroadcasts | kCommutative},
    {"And", {2, 2}, {Bool}, infer_arithmetic<Arithmetic::Min>, kElementwise | kBroadcasts | kCommutative, 7},
    {"Or", {2, 2}, {Bool}, infer_arithmetic<Arithmetic::Max>, kElementwise | kBroadcasts | kCommutative, 7},
    {"Xor", {2, 2}, {Bool}, infer_xor, kBroadcasts | kCommutative | kElementwise, 7},
    {"Mod", {2, 2}, {like(0)}, infer_mod, kElementwise | kDecides},
    {"Pow", {2, 2}, {like(0)}, infer_pow, kElementwise, 7},
    {"PRelu", {2, 2}, {like(0)}, infer_prelu, kElementwise, 7},
    {"Mean", {1, kMany}, {like(0)}, infer_broadcast},
    {"BitShift BitwiseAnd BitwiseOr BitwiseXor GeGLU StringConcat SwiGLU", {2, 2}, {like(0)}, infer_broadcast},
    {"Equal", {2, 2}, {Bool}, infer_comparison<equal>, kElementwise | kBroadcasts | kCommutative | kDecides, 7},
    {"Greater", {2, 2}, {Bool}, infer_comparison<greater>, kElementwise | kBroadcasts | kDecides, 7},
    {"GreaterOrEqual", {2, 2}, {Bool}, infer_comparison<at_least>, kElementwise | kBroadcasts | kDecides},
    {"Less", {2, 2}, {Bool}, infer_comparison<less>, kElementwise | kBroadcasts | kDecides, 7},
    {"LessOrEqual", {2, 2}, {Bool}, infer_comparison<at_most>, kElementwise | kBroadcasts | kDecides},
    {"Where", {3, 3}, {like(1)}, infer_where, kElementwise | kBroadcasts},
});

constexpr auto kElementwiseSignatures = std::to_array<SignatureText>({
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

Family elementwise_family() { return {"", kElementwiseOperators, kElementwiseSignatures}; }

void infer_same_shape(Op& op) {
  for (std::size_t i = 0; i < op.output_count(); ++i) op.set(i, op.shape(0));
}

Dim fit(Op& op, Dim value, DType dtype) {
  const Interval limits = range_of(dtype);
  if (const auto number = value.constant()) return limits.contains(*number) ? value : Dim::unknown();
  const Interval bounds = range(value);
  if (bounds.within(limits) && bounds.has_low() && bounds.has_high()) return value;
  if (!op.is_size(value)) return Dim::unknown();
  if (limits.low == 0 && !proves(at_least(value, 0))) return Dim::unknown();
  if (bits_of(dtype) < 32)
    return proves(at_least(value, limits.low)) && proves(at_most(value, limits.high)) ? value : Dim::unknown();

  // Sums of sizes fit in practice. Arithmetic on large constants, such as a hash or a sentinel, is meant to wrap.
  // A constant is large if it takes clearly more than half of the type's bits.
  constexpr int kSpareBits = 4;
  const std::int64_t large = std::int64_t{1} << (bits_of(dtype) / 2 + kSpareBits);
  const auto is_large = [&](std::int64_t number) { return number > large || number < -large; };
  if (is_large(value.offset()) || std::ranges::any_of(terms_of(value), is_large, &Term::coefficient))
    return Dim::unknown();
  const bool fits = bits_of(dtype) > 32 || op.note_ranges(std::array{ExactRange{value, kMaxSize}});
  return fits ? value : Dim::unknown();
}

Element compute(Op& op, Arithmetic arithmetic, Element a, Element b, DType dtype) {
  if (is_integer(dtype)) return compute_integer(op, arithmetic, a.integer, b.integer, dtype);
  return op.keep(compute_real(arithmetic, a.as_real(), b.as_real()));
}

}  // namespace slicewise::rules
