// Operators that combine the elements along some axes.
#include <numeric>

#include "ops/evaluate/evaluation.h"

namespace slicewise::evaluate {
namespace {

// The shape of operand 0, with 1 for each axis that is reduced.
Integers kept_sizes(Evaluation& e) {
  Integers sizes = e.sizes(0);
  const Dims listed = e.op.list("axes", 1).value_or(Dims());
  if (listed.empty() && !e.op.flag("noop_with_empty_axes")) std::ranges::fill(sizes, 1);
  for (const Dim axis : listed) sizes[e.op.axis(axis.offset(), sizes.size())] = 1;
  return sizes;
}

// How many elements make one of the result.
double reduced_count(Evaluation& e) {
  return static_cast<double>(e.operand(0).count()) / static_cast<double>(e.held_count());
}

// Streams the operand, so it may be a weight of any size.
template <class Combine>
Numbers reduce(Evaluation& e, double start, Combine combine) {
  const Integers kept = kept_sizes(e);
  require(volume(kept) == e.held_count(), "runtimes differ on the shape of its result");
  Numbers totals(e.held_count(), start);
  Odometer target(e.sizes(0), broadcast_strides(kept, e.sizes(0)));
  e.for_each_number(e.operand(0), [&](std::span<const double> chunk) {
    for (const double x : chunk) {
      totals[target.offset()] = combine(totals[target.offset()], x);
      target.advance();
    }
  });
  return totals;
}

double itself(double x) { return x; }
double squared(double x) { return x * x; }

// `Last(sum of Term(x))`
template <double (*Term)(double), double (*Last)(double) = itself>
void reduce_sum(Evaluation& e) {
  const Survey x = e.survey(0);
  const double bound = Term(x.largest_finite / x.unit) * reduced_count(e);
  // Runtimes may or may not apply the function when there is nothing to reduce.
  require(Term == itself || reduced_count(e) != 1 || !e.op.flag("noop_with_empty_axes"), "runtimes differ on it");
  e.accumulates(bound, x.is_plain() && Last == itself);
  Numbers sums = reduce(e, 0, [](double sum, double each) { return sum + Term(each); });
  const auto overflows = [&](double sum) { return std::isfinite(sum) && std::isinf(rounded_to(DType::Float, sum)); };
  require(e.dtype(0) == DType::Double || std::ranges::none_of(sums, overflows), "a sum overflows in some runtimes");
  std::ranges::transform(sums, sums.begin(), Last);
  e.give(sums);
}

void reduce_mean(Evaluation& e) {
  const Survey x = e.survey(0);
  const double count = reduced_count(e);
  require(count > 0, "the mean of no elements is undefined");
  e.accumulates(x.largest_finite * count, is_integer(e.dtype(0)));
  Numbers means = reduce(e, 0, std::plus());
  for (double& sum : means) sum /= count;
  e.give(means);
}

void reduce_product(Evaluation& e) {
  // In another order, a zero may come last.
  const auto grow = [](double bound, double x) { return bound * std::max(std::abs(x), 1.0); };
  const double bound = std::ranges::max(reduce(e, 1, grow));
  e.accumulates(bound, e.survey(0).is_whole());
  require(is_integer(e.dtype(0)) || std::isfinite(rounded_to(e.dtype(0), bound)), "it overflows in some runtimes");
  e.give(reduce(e, 1, std::multiplies()));
}

Survey survey_order(Evaluation& e) {
  const Survey x = e.survey(0);
  require(e.operand(0).count() > 0, "runtimes differ on the extreme of no elements");
  require(!x.has_nan, "runtimes differ on how NaN is ordered");
  require(is_float(e.dtype(0)) || x.largest_finite < kExactInDouble, "runtimes differ on integers this large");
  return x;
}

template <class Beats>
void reduce_extreme(Evaluation& e) {
  if (survey_order(e).has_negative_zero) e.rounds();
  const double worst = Beats()(0, 1) ? HUGE_VAL : -HUGE_VAL;
  e.give(reduce(e, worst, [](double best, double x) { return Beats()(x, best) ? x : best; }));
}

template <class Beats>
void arg_extreme(Evaluation& e) {
  survey_order(e);
  const Around around(e.sizes(0), e.axis(0));
  const bool takes_last = e.op.flag("select_last_index");
  const Numbers x = e.numbers(0);
  Numbers result;
  for (std::int64_t lane = 0; lane < around.lanes(); ++lane) {
    std::int64_t best = 0;
    for (std::int64_t i = 1; i < around.length; ++i) {
      const double leader = x[around.at(lane, best)];
      const double rival = x[around.at(lane, i)];
      if (Beats()(rival, leader) || (takes_last && rival == leader)) best = i;
    }
    result.push_back(static_cast<double>(best));
  }
  e.give(result);
}

// Gives `x` with each lane changed by `change`.
void give_by_lane(Evaluation& e, Numbers x, const Around& around, const std::function<void(Numbers&)>& change) {
  Numbers lane(around.length);
  for (std::int64_t k = 0; k < around.lanes(); ++k) {
    for (std::int64_t i = 0; i < around.length; ++i) lane[i] = x[around.at(k, i)];
    change(lane);
    for (std::int64_t i = 0; i < around.length; ++i) x[around.at(k, i)] = lane[i];
  }
  e.give(x);
}

// All the axes from `axis` on, as one.
Around trailing_axes(Sizes sizes, std::size_t axis) {
  return {std::array{volume(sizes.first(axis)), volume(sizes.subspan(axis))}, 1};
}

// Adds in order and rounds each sum, as onnxruntime and NumPy do, so that the bits are theirs.
void cumulative_sum(Evaluation& e) {
  const Around around(e.sizes(0), e.op.axis(e.integer(1), e.sizes(0).size()));
  const DType dtype = e.dtype(0);
  const bool keeps_each_sum = is_float(dtype) && !is_half(dtype);
  if (!keeps_each_sum) {
    const Survey x = e.survey(0);
    e.accumulates(x.largest_finite / x.unit * static_cast<double>(around.length), x.is_plain());
  }
  const auto add = [&](double sum, double x) { return keeps_each_sum ? rounded_to(dtype, sum + x) : sum + x; };
  const bool reverses = e.op.flag("reverse");
  const bool excludes = e.op.flag("exclusive");
  give_by_lane(e, e.numbers(0), around, [&](Numbers& lane) {
    if (reverses) std::ranges::reverse(lane);
    if (excludes) {
      std::shift_right(lane.begin(), lane.end(), 1);
      lane[0] = 0;
    }
    std::partial_sum(lane.begin(), lane.end(), lane.begin(), add);
    if (reverses) std::ranges::reverse(lane);
  });
}

template <bool TakesLog>
void softmax(Evaluation& e) {
  // Before this opset, the axis and all after it count as one.
  constexpr std::int64_t kOneAxis = 13;
  e.rounds();
  survey_order(e);
  const Around around = e.op.opset >= kOneAxis ? Around(e.sizes(0), e.axis(-1)) : trailing_axes(e.sizes(0), e.axis(1));
  give_by_lane(e, e.numbers(0), around, [](Numbers& lane) {
    const double largest = std::ranges::max(lane);
    require(std::isfinite(largest), "runtimes differ on a row whose largest element is infinite");
    double sum = 0;
    for (const double x : lane) sum += std::exp(x - largest);
    for (double& x : lane) x = TakesLog ? x - largest - std::log(sum) : std::exp(x - largest) / sum;
  });
}

// `(x - mean) / sqrt(variance + epsilon) * scale + bias`, where RMSNormalization takes the mean to be 0.
template <bool Centers>
void layer_normalization(Evaluation& e) {
  e.rounds();
  const Sizes sizes = e.sizes(0);
  require(volume(sizes) > 0, "the mean of no elements is undefined");
  const std::size_t axis = e.axis(-1);
  const double epsilon = e.real("epsilon", 1e-5F);
  const Numbers scale = e.numbers(1);
  const Numbers bias = e.has(2) ? e.numbers(2) : Numbers{0};
  Odometer in_scale(sizes, broadcast_strides(e.sizes(1), sizes));
  Odometer in_bias(sizes, broadcast_strides(e.has(2) ? e.sizes(2) : Sizes(), sizes));
  Numbers means;
  Numbers inverse_deviations;
  give_by_lane(e, e.numbers(0), trailing_axes(sizes, axis), [&](Numbers& lane) {
    const auto count = static_cast<double>(lane.size());
    const double mean = Centers ? std::accumulate(lane.begin(), lane.end(), 0.0) / count : 0;
    double variance = 0;
    for (const double x : lane) variance += squared(x - mean) / count;
    means.push_back(mean);
    inverse_deviations.push_back(1 / std::sqrt(variance + epsilon));
    for (double& x : lane) {
      x = (x - mean) * inverse_deviations.back() * scale[in_scale.offset()] + bias[in_bias.offset()];
      in_scale.advance();
      in_bias.advance();
    }
  });
  if (e.op.output_count() > 1) e.give(means);
  if (e.op.output_count() > 2) e.give(inverse_deviations);
}

void lp_normalization(Evaluation& e) {
  e.rounds();
  const auto p = static_cast<double>(e.op.integer("p", 2));
  require(p == 1 || p == 2, "its p is neither 1 nor 2");
  give_by_lane(e, e.numbers(0), Around(e.sizes(0), e.axis(-1)), [&](Numbers& lane) {
    double sum = 0;
    for (const double x : lane) sum += std::pow(std::abs(x), p);
    require(sum != 0, "runtimes differ on a norm of zero");
    const double norm = std::pow(sum, 1 / p);
    for (double& x : lane) x /= norm;
  });
}

constexpr auto kReducingKernels = std::to_array<Kernel>({
    {"ReduceSum", reduce_sum<itself>},
    {"ReduceL1", reduce_sum<std::fabs>},
    {"ReduceSumSquare", reduce_sum<squared>},
    {"ReduceL2", reduce_sum<squared, std::sqrt>},
    {"ReduceLogSum", reduce_sum<itself, std::log>},
    {"ReduceMean", reduce_mean},
    {"ReduceProd", reduce_product},
    {"ReduceMax", reduce_extreme<std::greater<>>},
    {"ReduceMin", reduce_extreme<std::less<>>},
    {"ArgMax", arg_extreme<std::greater<>>},
    {"ArgMin", arg_extreme<std::less<>>},
    {"CumSum", cumulative_sum},
    {"Softmax", softmax<false>},
    {"LogSoftmax", softmax<true>},
    {"LayerNormalization", layer_normalization<true>},
    {"RMSNormalization", layer_normalization<false>},
    {"LpNormalization", lp_normalization},
});

}  // namespace

std::span<const Kernel> reducing_kernels() { return kReducingKernels; }

}  // namespace slicewise::evaluate
