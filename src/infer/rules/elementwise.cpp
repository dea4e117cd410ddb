// Operators that map elements one by one, with broadcasting.
#include <cmath>

#include "infer/rules/rules.h"

namespace slicewise::rules {
namespace {

Real real_of(Op& op, Dim packed, DType dtype) { return op.inference.reals.unpack(packed, dtype); }

Dim sign_of(Op& op, const Real& real) {
  return op.inference.note_ranges(op.node, real.ranges()) ? real.sign() : Dim::unknown();
}

// Whether a runtime that computes with this integer in double precision gets it right.
bool is_exact_in_double(Op& op, Dim value) {
  constexpr std::int64_t kLimit = (std::int64_t{1} << 53) - 1;
  return range(value).within({-kLimit, kLimit}) || (!value.is_constant() && op.inference.is_size(value));
}

// Gives output 0 the values `f(x)` of input 0.
template <class Function>
void map_values(Op& op, const Function& f) {
  op.set(0, op.shape(0));
  if (!op.input(0).has_values) return;
  Values values;
  for (const Dim value : op.input(0).values) values.push_back(f(value));
  op.set_values(0, values);
}

template <class OnInteger, class OnReal>
void map_numbers(Op& op, const OnInteger& on_integer, const OnReal& on_real) {
  const DType dtype = op.input(0).dtype;
  map_values(op, [&](Dim x) {
    return is_integer(dtype) ? fit(op, on_integer(x), dtype) : op.inference.reals.pack(on_real(real_of(op, x, dtype)));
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
  Values values = broadcast_values(op.input(0), shape);
  for (std::size_t i = 1; i < op.input_count(); ++i) {
    const Values next = broadcast_values(op.input(i), shape);
    for (std::size_t k = 0; k < values.size(); ++k) values[k] = f(values[k], next[k]);
  }
  op.set_values(0, values);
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
  const auto combine = [&](Dim x, Dim y) { return compute(op, arithmetic, x, y, op.output(0).dtype); };
  const Extremes result{combine(a->least, swaps ? b->greatest : b->least),
                        combine(a->greatest, swaps ? b->least : b->greatest)};
  op.output(0).extremes = op.inference.context.arena.make(result);
}

template <Arithmetic Kind>
void infer_arithmetic(Op& op) {
  require_one_type(op);
  fold_inputs(op, [&](Dim a, Dim b) { return compute(op, Kind, a, b, op.input(0).dtype); });
  combine_extremes(op, Kind);
}

template <Condition (*Compare)(Dim, Dim)>
void infer_comparison(Op& op) {
  require_one_type(op);
  const DType dtype = op.input(0).dtype;
  fold_inputs(op, [&](Dim a, Dim b) {
    if (!is_integer(dtype)) return indicator(Compare(sign_of(op, real_of(op, a, dtype) - real_of(op, b, dtype)), 0));
    // A condition's constant saturates, which only a size never notices.
    const bool has_sentinel = !Interval{-kFar, kFar}.contains(a.offset()) || !Interval{-kFar, kFar}.contains(b.offset());
    const bool are_sizes = op.inference.is_size(a) && op.inference.is_size(b);
    return has_sentinel && !are_sizes ? Dim::unknown() : indicator(Compare(a, b));
  });
}

void infer_xor(Op& op) {
  fold_inputs(op, [](Dim a, Dim b) { return indicator(not_equal(a, b)); });
}

void infer_mod(Op& op) {
  const DType dtype = op.input(0).dtype;
  fold_inputs(op, [&](Dim a, Dim b) {
    if (!is_integer(dtype)) return Dim::unknown();
    if (!op.flag("fmod")) return floor_mod(a, b);
    // onnxruntime computes fmod in double precision.
    return is_exact_in_double(op, a) && is_exact_in_double(op, b) ? a - b * trunc_div(a, b) : Dim::unknown();
  });
}

// Runtimes compute a power in floating point, so only exact results are kept.
void infer_pow(Op& op) {
  const DType dtype = op.input(0).dtype;
  const DType exponent_type = op.input(1).dtype;
  fold_inputs(op, [&](Dim base, Dim packed) {
    const Real exponent =
        is_integer(exponent_type) ? Real::from_integer(packed, DType::Double) : real_of(op, packed, exponent_type);
    const double power = exponent.constant().value_or(-1);
    constexpr double kLargestPower = 62;
    if (power == 0.5 && is_float(dtype)) {
      const double square = real_of(op, base, dtype).constant().value_or(-1);
      const double root = std::round(std::sqrt(std::max(square, 0.0)));
      return root * root == square ? Reals::pack(root) : Dim::unknown();
    }
    if (power < 0 || power > kLargestPower || power != std::floor(power)) return Dim::unknown();
    const Dim whole = is_integer(dtype) ? base : Dim::unknown();
    if (power == 2 && !is_integer(dtype)) return compute(op, Arithmetic::Mul, base, base, dtype);
    const Dim result = product(Dims(static_cast<std::size_t>(power), whole));
    const bool exact = is_exact_in_double(op, result) && (result.is_constant() || power <= 3);
    return is_integer(dtype) && exact ? fit(op, result, dtype) : Dim::unknown();
  });
}

void infer_where(Op& op) {
  require_one_type(op, 1);
  infer_broadcast(op);
  if (!all_have_values(op)) return;
  const Shape shape = op.output(0).shape;
  Values values = broadcast_values(op.input(0), shape);
  const Values then = broadcast_values(op.input(1), shape);
  const Values otherwise = broadcast_values(op.input(2), shape);
  for (std::size_t k = 0; k < values.size(); ++k) {
    const bool can_choose = values[k].is_constant() || op.input(1).has_integers();
    values[k] = can_choose ? select(not_equal(values[k], 0), then[k], otherwise[k]) : Dim::unknown();
  }
  op.set_values(0, values);
}

void infer_clip(Op& op) {
  const DType dtype = op.input(0).dtype;
  if (op.opset < 11) return infer_same_shape(op);
  map_values(op, [&](Dim x) {
    for (const auto& [i, clamp] : {std::pair(1U, Arithmetic::Max), std::pair(2U, Arithmetic::Min)}) {
      if (op.has(i))
        x = op.input(i).values.size() == 1 ? compute(op, clamp, x, op.input(i).values[0], dtype) : Dim::unknown();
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
  Reals& reals = op.inference.reals;
  map_values(op, [&](Dim x) {
    if (is_float(to)) return reals.pack(is_integer(from) ? Real::from_integer(x, to) : reals.unpack(x, from).cast(to));
    if (to == DType::Bool) return indicator(not_equal(is_integer(from) ? x : sign_of(op, reals.unpack(x, from)), 0));
    return fit(op, is_integer(from) ? x : op.to_integer(reals.unpack(x, from), Rounding::TowardsZero), to);
  });
  const Extremes* extremes = to == DType::Int32 && from == DType::Int64 ? op.input(0).extremes : nullptr;
  const auto survives = [&](Dim bound) { return op.inference.is_size(bound) && range_of(to).contains(bound.offset()); };
  if (extremes != nullptr && survives(extremes->least) && survives(extremes->greatest)) op.output(0).extremes = extremes;
}

void infer_cast(Op& op) { cast_to(op, to_dtype(op.integer("to"))); }
void infer_cast_like(Op& op) { cast_to(op, op.input(1).dtype); }

void infer_bit_cast(Op& op) {
  op.output(0).dtype = to_dtype(op.integer("to"));
  infer_same_shape(op);
}

void infer_identity(Op& op) { op.output(0) = op.input(0); }

void infer_not(Op& op) {
  map_values(op, [](Dim x) { return indicator(equal(x, 0)); });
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
  if (op.opset < 10) op.output(1).dtype = op.input(0).dtype;
  infer_same_shape(op);
}

using enum DType;

constexpr auto kOperators = std::to_array<Operator>({
    {"Acos Acosh Asin Asinh Atan Atanh BitwiseNot Celu Cos Cosh Elu Erf Exp Expm1 Gelu HardSigmoid HardSwish LeakyRelu "
     "Log "
     "Log1p Mish Selu Shrink Sigmoid Sin Sinh Softplus Softsign Swish Tan Tanh ThresholdedRelu",
     {},
     {like(0)},
     infer_same_shape},
    {"IsInf IsNaN RegexFullMatch", {}, {Bool}, infer_same_shape},
    {"Identity MemcpyFromHost MemcpyToHost", {}, {kByRule}, infer_identity},
    {"Dropout", {1, 3, 2}, {like(0), Bool}, infer_dropout},
    {"Not", {}, {Bool}, infer_not},
    {"Neg", {}, {like(0)}, infer_neg},
    {"Abs", {}, {like(0)}, infer_abs},
    {"Relu", {}, {like(0)}, infer_relu},
    {"Sign", {}, {like(0)}, infer_sign},
    {"Floor", {}, {like(0)}, infer_rounding<Rounding::Down>},
    {"Ceil", {}, {like(0)}, infer_rounding<Rounding::Up>},
    {"Round", {}, {like(0)}, infer_round},
    {"Sqrt", {}, {like(0)}, infer_sqrt},
    {"Reciprocal", {}, {like(0)}, infer_reciprocal},
    {"Clip", {1, 3}, {like(0)}, infer_clip},
    {"Cast", {}, {kByRule}, infer_cast, 6},
    {"CastLike", {2, 2}, {kByRule}, infer_cast_like},
    {"BitCast", {}, {kByRule}, infer_bit_cast},
    {"Add", {2, 2}, {like(0)}, infer_arithmetic<Arithmetic::Add>, 7},
    {"Sub", {2, 2}, {like(0)}, infer_arithmetic<Arithmetic::Sub>, 7},
    {"Mul", {2, 2}, {like(0)}, infer_arithmetic<Arithmetic::Mul>, 7},
    {"Div", {2, 2}, {like(0)}, infer_arithmetic<Arithmetic::Div>, 7},
    {"Sum", {1, kMany}, {like(0)}, infer_arithmetic<Arithmetic::Add>},
    {"Min", {1, kMany}, {like(0)}, infer_arithmetic<Arithmetic::Min>},
    {"Max", {1, kMany}, {like(0)}, infer_arithmetic<Arithmetic::Max>},
    {"And", {2, 2}, {Bool}, infer_arithmetic<Arithmetic::Min>, 7},
    {"Or", {2, 2}, {Bool}, infer_arithmetic<Arithmetic::Max>, 7},
    {"Xor", {2, 2}, {Bool}, infer_xor, 7},
    {"Mod", {2, 2}, {like(0)}, infer_mod},
    {"Pow", {2, 2}, {like(0)}, infer_pow, 7},
    {"PRelu", {2, 2}, {like(0)}, infer_prelu, 7},
    {"Mean", {1, kMany}, {like(0)}, infer_broadcast},
    {"BitShift BitwiseAnd BitwiseOr BitwiseXor GeGLU StringConcat SwiGLU", {2, 2}, {like(0)}, infer_broadcast},
    {"Equal", {2, 2}, {Bool}, infer_comparison<equal>, 7},
    {"Greater", {2, 2}, {Bool}, infer_comparison<greater>, 7},
    {"GreaterOrEqual", {2, 2}, {Bool}, infer_comparison<at_least>},
    {"Less", {2, 2}, {Bool}, infer_comparison<less>, 7},
    {"LessOrEqual", {2, 2}, {Bool}, infer_comparison<at_most>},
    {"Where", {3, 3}, {like(1)}, infer_where},
});

}  // namespace

Operators elementwise_operators() { return kOperators; }

void infer_same_shape(Op& op) {
  for (std::size_t i = 0; i < op.output_count(); ++i) op.set(i, op.shape(0));
}

Dim fit(Op& op, Dim value, DType dtype) {
  const Interval limits = range_of(dtype);
  if (const auto number = value.constant()) return limits.contains(*number) ? value : Dim::unknown();
  const Interval bounds = range(value);
  if (bounds.within(limits) && bounds.has_low() && bounds.has_high()) return value;
  if (!op.inference.is_size(value)) return Dim::unknown();
  if (limits.low == 0 && !proves(at_least(value, 0))) return Dim::unknown();
  if (bits_of(dtype) < 32)
    return proves(at_least(value, limits.low)) && proves(at_most(value, limits.high)) ? value : Dim::unknown();

  // Sums of sizes fit in practice. Arithmetic on large constants, such as a hash or a sentinel, is meant to wrap.
  const std::int64_t large = std::int64_t{1} << (bits_of(dtype) / 2 + 4);
  const auto is_large = [&](std::int64_t number) { return number > large || number < -large; };
  if (is_large(value.offset()) || std::ranges::any_of(terms_of(value), is_large, &Term::coefficient))
    return Dim::unknown();
  const bool fits = bits_of(dtype) > 32 || op.inference.note_ranges(op.node, std::array{ExactRange{value, kMaxSize}});
  return fits ? value : Dim::unknown();
}

Dim compute(Op& op, Arithmetic arithmetic, Dim a, Dim b, DType dtype) {
  const auto apply = [&](const auto& x, const auto& y, const auto& divide, const auto& pick) {
    switch (arithmetic) {
      case Arithmetic::Add: return x + y;
      case Arithmetic::Sub: return x - y;
      case Arithmetic::Mul: return x * y;
      case Arithmetic::Div: return divide(x, y);
      default: return pick(x, y, arithmetic == Arithmetic::Max);
    }
  };
  if (is_integer(dtype)) {
    const Dim result = apply(a, b, trunc_div, [](Dim x, Dim y, bool largest) { return largest ? max(x, y) : min(x, y); });
    const bool picks_an_operand = arithmetic == Arithmetic::Min || arithmetic == Arithmetic::Max;
    const auto is_plain = [](Dim x) { return Interval{-kFar, kFar}.contains(x.offset()); };
    const bool is_data = !op.inference.is_size(a) || !op.inference.is_size(b);
    if (picks_an_operand && is_data) return is_plain(a) && is_plain(b) ? result : Dim::unknown();
    return fit(op, result, dtype);
  }
  const auto pick = [](const Real& x, const Real& y, bool largest) { return extreme(x, y, largest); };
  return op.inference.reals.pack(apply(real_of(op, a, dtype), real_of(op, b, dtype), std::divides(), pick));
}

}  // namespace slicewise::rules
