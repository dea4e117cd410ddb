// Operators that map elements one by one. All of them stream.
// A float32 sum, product, quotient or root that is computed as a double and rounded again is still correctly rounded.
#include <numbers>

#include "ops/evaluate/evaluation.h"

namespace slicewise::evaluate {
namespace {

using Int = std::int64_t;
// Arithmetic that wraps.
using Bits = std::uint64_t;

// Changes `x` in place. `y` is the same stretch of another operand, if there is one.
template <class T>
using Step = std::function<void(std::span<T> x, std::span<const T> y)>;

// Broadcasts the first `count` operands, and folds them from the left.
template <class T>
void give_mapped(Evaluation& e, std::size_t count, Step<T> step) {
  const DType dtype = e.result_dtype();
  require(is_float(dtype) || is_integer(dtype), "elements of this type are only moved, not computed with");
  std::vector<View> views;
  for (std::size_t i = 0; i < count; ++i) {
    require(is_float(e.dtype(i)) || is_integer(e.dtype(i)), "elements of this type are only moved, not computed with");
    if (e.dtype(i) == DType::Uint64) require(e.survey(i).greatest < 0x1p63, "an element is past the range of int64");
    views.push_back(View::broadcast(e.operand(i), e.result_sizes()));
  }
  e.give([views, step, dtype, &weights = e.weights](std::size_t first_byte, std::span<char> out) {
    const Int width = width_of(dtype);
    const Int total = std::ssize(out) / width;
    std::vector<char> bytes;
    std::vector<T> x;
    std::vector<T> y;
    for (Int done = 0; done < total; done += kChunk) {
      const auto read = [&](const View& view, std::vector<T>& into) {
        into.resize(std::min(kChunk, total - done));
        bytes.resize(into.size() * width_of(view.source->dtype));
        view.read(weights, first_byte / width + done, bytes);
        decode<T>(view.source->dtype, bytes.data(), into);
      };
      read(views[0], x);
      if (views.size() == 1) step(x, {});
      for (std::size_t i = 1; i < views.size(); ++i) {
        read(views[i], y);
        step(x, y);
      }
      encode<T>(dtype, x, &out[done * width]);
    }
  });
}

template <class T, class Formula>
void unary(Evaluation& e, Formula formula) {
  give_mapped<T>(e, 1, [formula](std::span<T> xs, std::span<const T>) {
    for (T& x : xs) x = static_cast<T>(formula(x));
  });
}

template <class T, class Formula>
void binary(Evaluation& e, Formula formula) {
  give_mapped<T>(e, e.count(), [formula](std::span<T> x, std::span<const T> y) {
    for (std::size_t i = 0; i < y.size(); ++i) x[i] = static_cast<T>(formula(x[i], y[i]));
  });
}

// For a function that no standard rounds.
template <class Formula>
void approximate(Evaluation& e, Formula formula) {
  require(is_float(e.dtype(0)), "runtimes differ on this function of integers");
  e.rounds();
  unary<double>(e, formula);
}

// IEEE 754 fixes the result of one operation, but a runtime may keep more than 16 bits of it.
void rounds_once(Evaluation& e) {
  if (is_half(e.dtype(0))) e.rounds();
}

template <class Operation>
void arithmetic(Evaluation& e) {
  if (is_integer(e.dtype(0))) return binary<Int>(e, [](Bits x, Bits y) { return Operation()(x, y); });
  if (e.count() > 2) e.rounds();
  rounds_once(e);
  binary<double>(e, Operation());
}

template <class Operation>
void on_either_kind(Evaluation& e) {
  if (is_integer(e.dtype(0))) return binary<Int>(e, Operation());
  binary<double>(e, Operation());
}

template <class Operation>
void on_integers(Evaluation& e) {
  binary<Int>(e, Operation());
}

void require_integer_division(Evaluation& e) {
  const Survey divisor = e.survey(1);
  require(!divisor.has_zero, "it divides an integer by zero");
  if (divisor.least < 0)
    require(e.survey(0).least > static_cast<double>(range_of(e.dtype(0)).low), "the quotient may overflow");
}

void divide(Evaluation& e) {
  if (is_integer(e.dtype(0))) require_integer_division(e);
  rounds_once(e);
  on_either_kind<std::divides<>>(e);
}

void modulo(Evaluation& e) {
  const bool truncates = e.op.flag("fmod");
  if (is_float(e.dtype(0))) {
    require(truncates, "runtimes refuse floats unless fmod is set");
    return binary<double>(e, [](double x, double y) { return std::fmod(x, y); });
  }
  require_integer_division(e);
  if (!truncates)
    return binary<Int>(e, [](Int x, Int y) { return x % y != 0 && (x < 0) != (y < 0) ? x % y + y : x % y; });
  // onnxruntime computes fmod in double precision.
  const double largest = std::max(e.survey(0).largest_finite, e.survey(1).largest_finite);
  require(largest < kExactInDouble, "runtimes differ on integers this large");
  binary<Int>(e, std::modulus());
}

void power(Evaluation& e) {
  const Survey exponent = e.survey(1);
  if (is_integer(e.dtype(0))) {
    require(exponent.is_whole() && exponent.least >= 0, "runtimes differ on an integer's power that is no integer");
    e.accumulates(std::pow(e.survey(0).largest_finite, exponent.greatest), true);
    return binary<double>(e, [](double x, double y) { return std::round(std::pow(x, y)); });
  }
  if (e.operand(1).count() == 1 && exponent.least == 2) {
    rounds_once(e);
    return unary<double>(e, [](double x) { return x * x; });
  }
  e.rounds();
  binary<double>(e, [](double x, double y) { return std::pow(x, y); });
}

void mean(Evaluation& e) {
  e.rounds();
  const std::size_t count = e.count();
  // The last operand of each chunk brings the division.
  give_mapped<double>(e, count,
                      [count, added = std::size_t{1}](std::span<double> x, std::span<const double> y) mutable {
                        for (std::size_t i = 0; i < y.size(); ++i) x[i] += y[i];
                        if (++added < count) return;
                        added = 1;
                        for (double& sum : x) sum /= static_cast<double>(count);
                      });
}

void shift_bits(Evaluation& e) {
  const Survey amount = e.survey(1);
  require(amount.least >= 0 && amount.greatest < bits_of(e.dtype(0)), "it shifts by more bits than the type has");
  if (e.op.word("direction") == "LEFT") return binary<Int>(e, [](Bits x, Bits y) { return x << y; });
  require(e.op.word("direction") == "RIGHT", "its direction is neither LEFT nor RIGHT");
  binary<Int>(e, [](Int x, Int y) { return x >> y; });
}

// Runtimes differ on where NaN lies in the order, and on which of two zeros is the larger.
void require_order(Evaluation& e) {
  for (std::size_t i = 0; i < e.count() && is_float(e.dtype(0)); ++i) {
    const Survey found = e.has(i) ? e.survey(i) : Survey();
    require(!found.has_nan, "runtimes differ on how NaN is ordered");
    if (found.has_negative_zero) e.rounds();
  }
}

// For a formula that suits both integers and floats, and needs no rounding.
template <class Formula>
void exactly(Evaluation& e, Formula formula) {
  if (is_integer(e.dtype(0))) return unary<Int>(e, formula);
  unary<double>(e, formula);
}

template <class Operation>
void extreme(Evaluation& e) {
  require_order(e);
  on_either_kind<Operation>(e);
}

using Larger = decltype([](auto x, auto y) { return std::max(x, y); });
using Smaller = decltype([](auto x, auto y) { return std::min(x, y); });

template <class T>
void clip_between(Evaluation& e, T low, T high) {
  unary<T>(e, [=](T x) { return std::min(std::max(x, low), high); });
}

void clip(Evaluation& e) {
  require_order(e);
  if (is_integer(e.dtype(0))) {
    const Int low = e.has(1) ? e.integer(1) : kInt64Min;
    const Int high = e.has(2) ? e.integer(2) : kInt64Max;
    require(e.dtype(0) != DType::Uint64 || ((low >= 0 || !e.has(1)) && high >= 0),
            "a bound is past the range of int64");
    return clip_between(e, low, high);
  }
  // A bound that is left out is the largest float to some runtimes, and infinite to others.
  const bool has_both = (e.has(1) && e.has(2)) || e.op.node.attributes.size() == 2;
  require(has_both || !e.survey(0).has_infinity(), "runtimes differ on whether a missing bound clips infinity");
  const double low = e.has(1) ? e.number(1) : e.real("min", -HUGE_VALF);
  const double high = e.has(2) ? e.number(2) : e.real("max", HUGE_VALF);
  clip_between(e, low, high);
}

void relu(Evaluation& e) {
  require_order(e);
  exactly(e, []<class T>(T x) { return std::max(x, T{0}); });
}

void sign(Evaluation& e) {
  require_order(e);
  exactly(e, [](auto x) { return int{x > 0} - int{x < 0}; });
}

void negate(Evaluation& e) {
  if (is_integer(e.dtype(0))) return unary<Int>(e, [](Bits x) { return -x; });
  unary<double>(e, std::negate());
}

void absolute(Evaluation& e) {
  if (is_integer(e.dtype(0))) return unary<Int>(e, [](Int x) { return x < 0 ? -static_cast<Bits>(x) : x; });
  unary<double>(e, [](double x) { return std::abs(x); });
}

void square_root(Evaluation& e) {
  rounds_once(e);
  unary<double>(e, [](double x) { return std::sqrt(x); });
}

void reciprocal(Evaluation& e) {
  rounds_once(e);
  unary<double>(e, [](double x) { return 1 / x; });
}

void is_infinite(Evaluation& e) {
  const bool negative = e.op.flag("detect_negative", true);
  const bool positive = e.op.flag("detect_positive", true);
  unary<double>(e, [=](double x) { return std::isinf(x) && (x < 0 ? negative : positive); });
}

bool survives_rounding(Evaluation& e, DType to) {
  bool survives = true;
  e.for_each_number(e.operand(0), [&](std::span<const double> chunk) {
    survives = survives && std::ranges::all_of(chunk, [&](double x) { return rounded_to(to, x) == x; });
  });
  return survives;
}

void cast(Evaluation& e) {
  const DType from = e.dtype(0);
  const DType to = e.result_dtype();
  if (is_float(from) && is_integer(to) && to != DType::Bool) {
    const Survey found = e.survey(0);
    const Interval range = range_of(to);
    const bool fits = std::trunc(found.least) >= static_cast<double>(range.low) &&
                      std::trunc(found.greatest) < static_cast<double>(range.high) + 1;
    require(fits && !found.has_nan, "the integer type cannot hold an element, so the result is undefined");
  }
  // onnxruntime drops a cast to 16 bits if it computes the next node in float32.
  if (is_half(to) && !survives_rounding(e, to)) e.rounds();
  exactly(e, std::identity());
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
double unit_clamp(double x) { return std::clamp(x, 0.0, 1.0); }

template <double (*Function)(double)>
void function(Evaluation& e) {
  approximate(e, Function);
}

template <double (*Function)(double)>
void whole_number(Evaluation& e) {
  unary<double>(e, Function);
}

void gelu(Evaluation& e) {
  if (e.op.word("approximate", "none") == "none")
    return approximate(e, [](double x) { return x / 2 * (1 + std::erf(x / std::numbers::sqrt2)); });
  const double scale = std::sqrt(2 / std::numbers::pi);
  approximate(e, [=](double x) { return x / 2 * (1 + std::tanh(scale * (x + 0.044715 * x * x * x))); });
}

void leaky_relu(Evaluation& e) {
  approximate(e, [alpha = e.real("alpha", 0.01F)](double x) { return x < 0 ? alpha * x : x; });
}

void parametric_relu(Evaluation& e) {
  require(is_float(e.dtype(0)), "runtimes differ on this function of integers");
  e.rounds();
  binary<double>(e, [](double x, double slope) { return x < 0 ? slope * x : x; });
}

void elu(Evaluation& e) {
  approximate(e, [alpha = e.real("alpha", 1)](double x) { return x < 0 ? alpha * std::expm1(x) : x; });
}

void selu(Evaluation& e) {
  const double alpha = e.real("alpha", 1.6732632F);
  const double gamma = e.real("gamma", 1.050701F);
  approximate(e, [=](double x) { return gamma * (x < 0 ? alpha * std::expm1(x) : x); });
}

void celu(Evaluation& e) {
  approximate(e, [alpha = e.real("alpha", 1)](double x) {
    return std::max(x, 0.0) + std::min(alpha * std::expm1(x / alpha), 0.0);
  });
}

void hard_sigmoid(Evaluation& e) {
  const double alpha = e.real("alpha", 0.2F);
  const double beta = e.real("beta", 0.5F);
  approximate(e, [=](double x) { return unit_clamp(alpha * x + beta); });
}

void swish(Evaluation& e) {
  approximate(e, [alpha = e.real("alpha", 1)](double x) { return x * sigmoid(alpha * x); });
}

double hard_swish(double x) { return x * unit_clamp(x / 6 + 0.5); }
double mish(double x) { return x * std::tanh(softplus(x)); }
double softsign(double x) { return x / (1 + std::abs(x)); }

constexpr auto kElementwiseKernels = std::to_array<Kernel>({
    {"Add Sum", arithmetic<std::plus<>>},
    {"Sub", arithmetic<std::minus<>>},
    {"Mul", arithmetic<std::multiplies<>>},
    {"Div", divide},
    {"Mod", modulo},
    {"Pow", power},
    {"Mean", mean},
    {"Max", extreme<Larger>},
    {"Min", extreme<Smaller>},
    {"Equal", on_either_kind<std::equal_to<>>},
    {"Less", on_either_kind<std::less<>>},
    {"LessOrEqual", on_either_kind<std::less_equal<>>},
    {"Greater", on_either_kind<std::greater<>>},
    {"GreaterOrEqual", on_either_kind<std::greater_equal<>>},
    {"And BitwiseAnd", on_integers<std::bit_and<>>},
    {"Or BitwiseOr", on_integers<std::bit_or<>>},
    {"Xor BitwiseXor", on_integers<std::bit_xor<>>},
    {"BitShift", shift_bits},
    {"Not", [](Evaluation& e) { unary<Int>(e, std::logical_not()); }},
    {"BitwiseNot", [](Evaluation& e) { unary<Int>(e, std::bit_not()); }},
    {"IsNaN", [](Evaluation& e) { unary<double>(e, [](double x) { return std::isnan(x); }); }},
    {"IsInf", is_infinite},
    {"Cast CastLike", cast},
    {"Clip", clip},
    {"Relu", relu},
    {"Sign", sign},
    {"Neg", negate},
    {"Abs", absolute},
    {"Sqrt", square_root},
    {"Reciprocal", reciprocal},
    {"Floor", whole_number<std::floor>},
    {"Ceil", whole_number<std::ceil>},
    {"Round", whole_number<std::nearbyint>},
    {"Exp", function<std::exp>},
    {"Log", function<std::log>},
    {"Erf", function<std::erf>},
    {"Sin", function<std::sin>},
    {"Cos", function<std::cos>},
    {"Tan", function<std::tan>},
    {"Asin", function<std::asin>},
    {"Acos", function<std::acos>},
    {"Atan", function<std::atan>},
    {"Sinh", function<std::sinh>},
    {"Cosh", function<std::cosh>},
    {"Tanh", function<std::tanh>},
    {"Asinh", function<std::asinh>},
    {"Acosh", function<std::acosh>},
    {"Atanh", function<std::atanh>},
    {"Sigmoid", function<sigmoid>},
    {"Softplus", function<softplus>},
    {"Softsign", function<softsign>},
    {"HardSwish", function<hard_swish>},
    {"Mish", function<mish>},
    {"Gelu", gelu},
    {"LeakyRelu", leaky_relu},
    {"PRelu", parametric_relu},
    {"Elu", elu},
    {"Selu", selu},
    {"Celu", celu},
    {"HardSigmoid", hard_sigmoid},
    {"Swish", swish},
});

}  // namespace

std::span<const Kernel> elementwise_kernels() { return kElementwiseKernels; }

}  // namespace slicewise::evaluate
