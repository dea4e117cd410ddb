// Sums of products: matrix products, Einsum and convolution.
#include <Eigen/Core>
#include <map>

#include "ops/evaluate/evaluation.h"

namespace slicewise::evaluate {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// c[m, n] += a[m, k] x b[k, n]
void add_product(const double* a, const double* b, double* c, std::int64_t m, std::int64_t k, std::int64_t n) {
  Eigen::Map<Matrix>(c, m, n).noalias() += Eigen::Map<const Matrix>(a, m, k) * Eigen::Map<const Matrix>(b, k, n);
}

// Each element of the result is a sum of `terms` products of one element from each of the first `factors` operands.
void sums_products(Evaluation& e, std::size_t factors, std::int64_t terms) {
  e.spend(static_cast<double>(e.held_count()) * static_cast<double>(terms));
  auto bound = static_cast<double>(terms);
  bool is_whole = true;
  bool has_negatives = false;
  for (std::size_t i = 0; i < factors; ++i) {
    const Survey x = e.survey(i);
    // Some runtimes skip a zero factor, and some multiply by it.
    require(!x.has_nan && !x.has_infinity(), "runtimes differ on products with elements that are not finite");
    bound *= std::max(x.largest_finite, 1.0);
    is_whole = is_whole && x.is_whole();
    has_negatives = has_negatives || x.least < 0 || x.has_negative_zero;
  }
  // The sign of a zero depends on whether the sum starts from 0 or from its first term.
  if (is_float(e.result_dtype()) && has_negatives) return e.rounds();
  const bool is_one_product = terms == 1 && factors == 2 && is_float(e.result_dtype()) && !is_half(e.result_dtype());
  if (!is_one_product) e.accumulates(bound, is_whole);
}

void matmul(Evaluation& e) {
  Integers left = e.sizes(0);
  Integers right = e.sizes(1);
  const std::size_t matrix_axes = std::size_t{left.size() > 1} + std::size_t{right.size() > 1};
  if (left.size() == 1) left.insert(left.begin(), 1);
  if (right.size() == 1) right.push_back(1);
  const std::int64_t m = left[left.size() - 2];
  const std::int64_t k = left.back();
  const std::int64_t n = right.back();
  require(right[right.size() - 2] == k, kMisfit);
  sums_products(e, 2, k);

  const Sizes batch = e.result_sizes().first(e.result_sizes().size() - matrix_axes);
  Odometer in_a(batch, broadcast_strides(Sizes(left).first(left.size() - 2), batch));
  Odometer in_b(batch, broadcast_strides(Sizes(right).first(right.size() - 2), batch));
  const Numbers a = e.numbers(0);
  const Numbers b = e.numbers(1);
  Numbers c(e.held_count());
  for (std::int64_t i = 0; i < volume(batch); ++i) {
    add_product(a.data() + in_a.offset() * m * k, b.data() + in_b.offset() * k * n, &c[i * m * n], m, k, n);
    in_a.advance();
    in_b.advance();
  }
  e.give(c);
}

Numbers matrix_operand(Evaluation& e, std::size_t i, bool transposes) {
  Numbers x = e.numbers(i);
  if (!transposes) return x;
  const Matrix turned = Eigen::Map<const Matrix>(x.data(), e.sizes(i)[0], e.sizes(i)[1]).transpose();
  return {turned.data(), turned.data() + turned.size()};
}

// alpha * a x b + beta * c
void gemm(Evaluation& e) {
  e.rounds();
  require(is_float(e.dtype(0)), "runtimes differ on scaling integers");
  const Sizes sizes = e.result_sizes();
  const bool transposes_a = e.op.flag("transA");
  require(e.sizes(1).size() == 2 && (e.sizes(0).size() == 2 || !transposes_a), "it transposes more than a matrix");
  const std::int64_t k = transposes_a ? e.sizes(0).front() : e.sizes(0).back();
  const std::int64_t n = sizes.back();
  sums_products(e, 2, k);
  const Numbers a = matrix_operand(e, 0, transposes_a);
  const Numbers b = matrix_operand(e, 1, e.op.flag("transB"));
  Numbers result(e.held_count());
  add_product(a.data(), b.data(), result.data(), e.held_count() / n, k, n);

  const double alpha = e.real("alpha", 1);
  const double beta = e.real("beta", 1);
  const bool adds = e.has(2) && beta != 0;
  const Numbers c = adds ? e.numbers(2) : Numbers{0};
  Odometer in_c(sizes, broadcast_strides(adds ? e.sizes(2) : Sizes(), sizes));
  for (double& x : result) {
    x = alpha * x + beta * c[in_c.offset()];
    in_c.advance();
  }
  e.give(result);
}

// The labels of each operand's axes, and last those of the result's.
std::vector<std::string> einsum_terms(std::string equation) {
  std::erase(equation, ' ');
  require(equation.find('.') == std::string::npos, "its equation has an ellipsis");
  const std::size_t arrow = equation.find("->");
  std::vector<std::string> terms(1);
  std::map<char, int> counts;
  for (const char label : equation.substr(0, arrow)) {
    if (label == ',') {
      terms.emplace_back();
    } else {
      terms.back() += label;
      ++counts[label];
    }
  }
  terms.push_back(arrow != std::string::npos ? equation.substr(arrow + 2) : "");
  for (const auto& [label, count] : counts) {
    if (arrow == std::string::npos && count == 1) terms.back() += label;
  }
  return terms;
}

// Walks every combination of the labels' indices.
void einsum(Evaluation& e) {
  const std::vector<std::string> terms = einsum_terms(std::string(e.op.word("equation")));
  require(terms.size() == e.count() + 1, "its equation does not fit its operands");
  const auto shape_of = [&](std::size_t i) { return i < e.count() ? e.sizes(i) : e.result_sizes(); };
  std::string labels;
  Integers sizes;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    require(terms[i].size() == shape_of(i).size(), "its equation does not fit its operands");
    for (std::size_t axis = 0; axis < terms[i].size(); ++axis) {
      push_unique(labels, terms[i][axis]);
      sizes.resize(labels.size(), shape_of(i)[axis]);
      require(sizes[labels.find(terms[i][axis])] == shape_of(i)[axis], "a label has two sizes");
    }
  }
  // A step costs about this many of a matrix product's.
  constexpr double kStepCost = 16;
  const std::int64_t steps = volume(sizes);
  e.spend(kStepCost * static_cast<double>(steps));
  sums_products(e, e.count(), steps / e.held_count());

  std::vector<Odometer> places;
  std::vector<Numbers> factors;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const Integers own = strides_of(shape_of(i));
    Integers strides(labels.size(), 0);
    for (std::size_t axis = 0; axis < own.size(); ++axis) strides[labels.find(terms[i][axis])] += own[axis];
    places.emplace_back(sizes, strides);
    if (i < e.count()) factors.push_back(e.numbers(i));
  }
  Numbers result(e.held_count());
  for (std::int64_t step = 0; step < steps; ++step) {
    double product = 1;
    for (std::size_t i = 0; i < factors.size(); ++i) product *= factors[i][places[i].offset()];
    result[places.back().offset()] += product;
    for (Odometer& place : places) place.advance();
  }
  e.give(result);
}

// For each place in one channel of the result, the position in a channel of the input that a tap of the kernel reads.
Indices tap_positions(Evaluation& e, const Odometer& tap) {
  const Sizes from = e.sizes(0).subspan(2);
  const Sizes to = e.result_sizes().subspan(2);
  const std::string_view padding = e.op.word("auto_pad", "NOTSET");
  std::vector<Indices> axes(from.size());
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    const auto listed = [&](std::string_view name, std::int64_t fallback) {
      return e.op.integers(name).empty() ? fallback : e.op.integers(name)[axis];
    };
    const std::int64_t stride = listed("strides", 1);
    const std::int64_t dilation = listed("dilations", 1);
    std::int64_t before = padding == "NOTSET" ? listed("pads", 0) : 0;
    if (padding.starts_with("SAME")) {
      const std::int64_t total = (to[axis] - 1) * stride + e.sizes(1)[axis + 2] - from[axis];
      require(dilation == 1 && total >= 0, "runtimes differ on this automatic padding");
      before = padding == "SAME_LOWER" ? (total + 1) / 2 : total / 2;
    }
    for (std::int64_t i = 0; i < to[axis]; ++i) {
      const std::int64_t index = i * stride + tap[axis] * dilation - before;
      axes[axis].push_back(0 <= index && index < from[axis] ? index : kZero);
    }
  }
  return grid_positions(axes, strides_of(from));
}

// One matrix product for each tap of the kernel and each group of each image.
void convolve(Evaluation& e) {
  e.rounds();
  const Sizes kernel = e.sizes(1).subspan(2);
  const std::int64_t groups = e.op.positive("group", 1);
  const std::int64_t filters = e.sizes(1)[0] / groups;
  const std::int64_t channels = e.sizes(1)[1];
  const std::int64_t taps = volume(kernel);
  const std::int64_t area = volume(e.sizes(0).subspan(2));
  const std::int64_t places = volume(e.result_sizes().subspan(2));
  require(channels * groups == e.sizes(0)[1] && filters * groups == e.sizes(1)[0],
          "its groups do not fit its channels");
  require(!e.has(2) || e.operand(2).count() == e.sizes(1)[0], "its bias does not fit its filters");
  sums_products(e, 2, channels * taps);
  require(channels * places <= kMostHeldElements, kTooLargeToHold);

  const Numbers x = e.numbers(0);
  const Numbers w = e.numbers(1);
  const Numbers bias = e.has(2) ? e.numbers(2) : Numbers{0};
  Numbers y(e.held_count());
  for (std::size_t i = 0; i < y.size(); ++i) y[i] = bias[i / places % bias.size()];
  Numbers factors(filters * channels);
  Numbers patch(channels * places);
  Odometer tap(kernel, strides_of(kernel));
  for (std::int64_t t = 0; t < taps; ++t) {
    const Indices positions = tap_positions(e, tap);
    for (std::int64_t part = 0; part < e.sizes(0)[0] * groups; ++part) {
      for (std::size_t i = 0; i < factors.size(); ++i) factors[i] = w[(part % groups * factors.size() + i) * taps + t];
      for (std::size_t i = 0; i < patch.size(); ++i) {
        const std::int64_t position = positions[i % places];
        patch[i] = position == kZero ? 0 : x[(part * channels + i / places) * area + position];
      }
      add_product(factors.data(), patch.data(), &y[part * filters * places], filters, channels, places);
    }
    tap.advance();
  }
  e.give(y);
}

constexpr auto kProductKernels = std::to_array<Kernel>({
    {"MatMul", matmul},
    {"Gemm", gemm},
    {"Einsum", einsum},
    {"Conv", convolve},
});

}  // namespace

std::span<const Kernel> product_kernels() { return kProductKernels; }

}  // namespace slicewise::evaluate
