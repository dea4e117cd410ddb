// Resize, one axis at a time.
#include "ops/evaluate/evaluation.h"

namespace slicewise::evaluate {
namespace {

// From this opset on, Resize has a region of interest, and a choice of coordinates.
constexpr std::int64_t kResizeWithCoordinates = 11;

struct ResizedAxis {
  std::int64_t from;
  std::int64_t to;
  double scale;
};

bool is_modern(Evaluation& e) { return e.op.node.is("Resize") && e.op.opset >= kResizeWithCoordinates; }

std::string_view coordinate_mode(Evaluation& e) {
  return is_modern(e) ? e.op.word("coordinate_transformation_mode", "half_pixel") : "asymmetric";
}

std::vector<ResizedAxis> resized_axes(Evaluation& e) {
  require(e.op.word("keep_aspect_ratio_policy", "stretch") == "stretch", "it keeps the aspect ratio");
  require(coordinate_mode(e) != "tf_crop_and_resize", "it crops to a region");
  require(e.operand(0).count() > 0, "it has no elements to resample");
  std::vector<ResizedAxis> axes;
  for (std::size_t axis = 0; axis < e.sizes(0).size(); ++axis) {
    const std::int64_t from = e.sizes(0)[axis];
    const std::int64_t to = e.result_sizes()[axis];
    axes.push_back({from, to, static_cast<double>(to) / static_cast<double>(from)});
  }
  if (e.has(3) && e.operand(3).count() > 0) return axes;

  const Numbers scales = e.numbers(is_modern(e) ? 2 : 1);
  const Sizes listed = e.op.integers("axes");
  require(scales.size() == (listed.empty() ? axes.size() : listed.size()), "its scales do not fit its axes");
  for (std::size_t i = 0; i < scales.size(); ++i) {
    ResizedAxis& axis = axes[listed.empty() ? i : e.op.axis(listed[i], axes.size())];
    // onnxruntime takes the length as it is after rounding, and copies an input whose shape stays.
    const bool needs_whole_length = coordinate_mode(e) == "align_corners" || axis.from == axis.to || axis.to == 1;
    const bool is_whole = static_cast<float>(axis.scale) == static_cast<float>(scales[i]);
    require(is_whole || !needs_whole_length, "runtimes differ on a scale that gives no whole length");
    axis.scale = scales[i];
  }
  return axes;
}

// Where element `index` of the result lies on the input's axis, computed in the precision of `T`.
template <class T>
T source_coordinate(std::string_view mode, const ResizedAxis& axis, std::int64_t index) {
  const auto x = static_cast<T>(index);
  const auto from = static_cast<T>(axis.from);
  const auto to = static_cast<T>(axis.to);
  const auto scale = static_cast<T>(axis.scale);
  const T half = 0.5;
  if (mode == "asymmetric") return x / scale;
  if (mode == "half_pixel") return (x + half) / scale - half;
  if (mode == "pytorch_half_pixel") return axis.to > 1 ? (x + half) / scale - half : 0;
  if (mode == "align_corners") return axis.to > 1 ? x * (from - 1) / (to - 1) : 0;
  require(mode == "half_pixel_symmetric", "runtimes differ on its coordinate mode");
  return from / 2 * (1 - to / (scale * from)) + (x + half) / scale - half;
}

std::int64_t nearest_index(std::string_view mode, double x, std::int64_t size) {
  double index = std::ceil(x - 0.5);
  if (mode == "round_prefer_ceil") index = std::floor(x + 0.5);
  if (mode == "floor") index = std::floor(x);
  if (mode == "ceil") index = std::ceil(x);
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(index), 0, size - 1);
}

void resize_nearest(Evaluation& e, std::span<const ResizedAxis> axes) {
  // Runtimes take a coordinate this near to a tie for one, or not.
  constexpr double kDoubt = 1e-5;
  const std::string_view mode = coordinate_mode(e);
  const std::string_view rounding = is_modern(e) ? e.op.word("nearest_mode", "round_prefer_floor") : "floor";
  std::vector<Indices> picked;
  for (const ResizedAxis& axis : axes) {
    require(is_modern(e) || axis.scale >= 1, "runtimes differ on how this opset shrinks an axis");
    // onnxruntime mixes two precisions in this mode.
    const bool trusts_ties = mode != "half_pixel_symmetric" || axis.scale == 1;
    const auto nearest = [&](double x) { return nearest_index(rounding, x, axis.from); };
    Indices& indices = picked.emplace_back();
    for (std::int64_t i = 0; i < axis.to; ++i) {
      const double x = source_coordinate<float>(mode, axis, i);
      const double finer = source_coordinate<double>(mode, axis, i);
      const bool is_clear = nearest(std::min(x, finer) - kDoubt) == nearest(std::max(x, finer) + kDoubt);
      const bool is_exact_tie = 2 * x == std::floor(2 * x) && nearest(x) == nearest(finer);
      require(is_clear || (is_exact_tie && trusts_ties), "rounding decides which element is nearest");
      indices.push_back(nearest(x));
    }
  }
  e.give_picked(grid_positions(picked, strides_of(e.sizes(0))));
}

// Keys's cubic convolution.
double cubic_weight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

// The elements of the input's axis that make one of the result's, each with its weight.
std::vector<std::pair<std::int64_t, double>> filter_taps(Evaluation& e, const ResizedAxis& axis, std::int64_t index) {
  const bool is_cubic = e.op.word("mode") == "cubic";
  const double a = e.real("cubic_coeff_a", -0.75F);
  const bool excludes_outside = e.op.flag("exclude_outside");
  const double stretch = e.op.flag("antialias") ? std::max(1 / axis.scale, 1.0) : 1;
  const double radius = (is_cubic ? 2 : 1) * stretch;
  const double x = source_coordinate<float>(coordinate_mode(e), axis, index);
  std::vector<std::pair<std::int64_t, double>> taps;
  double total = 0;
  for (auto i = static_cast<std::int64_t>(std::ceil(x - radius)); static_cast<double>(i) <= x + radius; ++i) {
    const std::int64_t inside = std::clamp<std::int64_t>(i, 0, axis.from - 1);
    if (excludes_outside && inside != i) continue;
    const double distance = std::abs(static_cast<double>(i) - x) / stretch;
    taps.emplace_back(inside, is_cubic ? cubic_weight(distance, a) : 1 - distance);
    total += taps.back().second;
  }
  for (auto& tap : taps) tap.second /= total;
  return taps;
}

void interpolate(Evaluation& e, std::span<const ResizedAxis> axes) {
  require(is_float(e.dtype(0)), "runtimes differ on how interpolated integers are rounded");
  e.rounds();
  const Survey found = e.survey(0);
  require(!found.has_nan && !found.has_infinity(), "runtimes differ on how far an element that is not finite spreads");
  Integers sizes = e.sizes(0);
  Numbers x = e.numbers(0);
  for (std::size_t k = 0; k < axes.size(); ++k) {
    if (axes[k].scale == 1) continue;
    require(axes[k].to > 1 || coordinate_mode(e) != "pytorch_half_pixel", "runtimes differ on an axis of one element");
    const Around before(sizes, k);
    sizes[k] = axes[k].to;
    const Around after(sizes, k);
    require(volume(sizes) <= kMostHeldElements, kTooLargeToHold);
    Numbers y(volume(sizes));
    for (std::int64_t i = 0; i < after.length; ++i) {
      for (const auto& [source, weight] : filter_taps(e, axes[k], i)) {
        for (std::int64_t lane = 0; lane < after.lanes(); ++lane)
          y[after.at(lane, i)] += weight * x[before.at(lane, source)];
      }
    }
    x = std::move(y);
  }
  e.give(x);
}

void resize(Evaluation& e) {
  e.spend(static_cast<double>(e.held_count()));
  const std::string_view mode = e.op.word("mode", "nearest");
  if (mode == "nearest") return resize_nearest(e, resized_axes(e));
  require(mode == "linear" || mode == "cubic", "its mode is not known");
  interpolate(e, resized_axes(e));
}

constexpr auto kResizeKernels = std::to_array<Kernel>({{"Resize Upsample", resize}});

}  // namespace

std::span<const Kernel> resize_kernels() { return kResizeKernels; }

}  // namespace slicewise::evaluate
