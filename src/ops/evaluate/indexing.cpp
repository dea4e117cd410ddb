// Operators that pick, place or count elements by their indices.
#include <numeric>

#include "ops/evaluate/evaluation.h"
#include "ops/families/slicing.h"

namespace slicewise::evaluate {
namespace {

std::int64_t checked_index(std::int64_t index, std::int64_t size) {
  require(-size <= index && index < size, "an index is out of range");
  return index < 0 ? index + size : index;
}

Indices in_order(std::int64_t count) {
  Indices positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

// It streams, since a few rows may be taken from a table of any size.
void gather(Evaluation& e) {
  // A computed table is computed whole for each read.
  constexpr std::size_t kLargestComputedTable = std::size_t{64} << 20U;
  const Literal& table = e.operand(0);
  const bool is_computed = !table.bytes && table.recipe != nullptr;
  require(!is_computed || table.byte_size() <= kLargestComputedTable, kTooLargeToHold);
  const Around around(table.dims, e.axis(0));
  Indices indices = e.integers(1);
  for (std::int64_t& index : indices) index = checked_index(index, around.length);
  const std::size_t row = around.inner * width_of(table.dtype);
  const auto fill = [=, &table, &weights = e.weights](std::size_t first, std::span<char> out) {
    const TensorBytes all = weights.read(table);
    for (std::size_t done = 0; done < out.size();) {
      const std::size_t picked = (first + done) / row;
      const std::size_t within = (first + done) % row;
      const std::size_t source = picked / indices.size() * around.length + indices[picked % indices.size()];
      done += all.bytes().copy(&out[done], std::min(row - within, out.size() - done), source * row + within);
    }
  };
  e.give(fill, is_computed ? Weights::kAll : 1);
}

// For each element of operand 1, the position in operand 0 that it names by its index on the axis.
Indices element_positions(Evaluation& e) {
  const Sizes data = e.sizes(0);
  const Sizes named = e.sizes(1);
  const std::size_t axis = e.axis(0);
  require(named.size() == data.size(), kMisfit);
  for (std::size_t k = 0; k < data.size(); ++k) require(k == axis || named[k] <= data[k], kMisfit);
  Integers strides = strides_of(data);
  const std::int64_t stride = std::exchange(strides[axis], 0);
  Odometer place(named, strides);
  Indices positions = e.integers(1);
  for (std::int64_t& position : positions) {
    position = place.offset() + checked_index(position, data[axis]) * stride;
    place.advance();
  }
  return positions;
}

// The positions in operand 0 of the `count` elements of the slices that the rows of operand 1 name.
Indices slice_positions(Evaluation& e, std::size_t batch_axes, std::int64_t count) {
  const Sizes data = e.sizes(0);
  const Sizes named = e.sizes(1);
  require(batch_axes < named.size() && named.back() > 0 && batch_axes + named.back() <= data.size(), kMisfit);
  require(std::ranges::equal(data.first(batch_axes), named.first(batch_axes)), kMisfit);
  const std::int64_t depth = named.back();
  const Indices indices = e.integers(1);
  const std::int64_t rows = std::ssize(indices) / depth;
  const std::int64_t length = volume(data.subspan(batch_axes + depth));
  require(Wide{rows} * length == count, kMisfit);
  Indices positions;
  for (std::int64_t row = 0; row < rows; ++row) {
    std::int64_t start = row / (rows / volume(data.first(batch_axes)));
    for (std::int64_t k = 0; k < depth; ++k) {
      const std::int64_t size = data[batch_axes + k];
      start = start * size + checked_index(indices[row * depth + k], size);
    }
    for (std::int64_t i = 0; i < length; ++i) positions.push_back(start * length + i);
  }
  return positions;
}

void gather_elements(Evaluation& e) { e.give_picked(element_positions(e)); }

void gather_nd(Evaluation& e) { e.give_picked(slice_positions(e, e.op.integer("batch_dims", 0), e.held_count())); }

void scatter_and_reduce(Evaluation& e, const Indices& targets, std::string_view reduction) {
  const Survey data = e.survey(0);
  const Survey changes = e.survey(2);
  const bool is_whole = data.is_whole() && changes.is_whole();
  require(e.dtype(0) != DType::Bool, "runtimes differ on how booleans are reduced");
  require(!data.has_nan && !changes.has_nan, "runtimes differ on how NaN is ordered");
  Numbers result = e.numbers(0);
  const Numbers updates = e.numbers(2);
  double bound = 0;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    double& x = result[targets[i]];
    if (reduction == "add") {
      x += updates[i];
    } else if (reduction == "mul") {
      x *= updates[i];
    } else {
      require(reduction == "max" || reduction == "min", "its reduction is not known");
      x = reduction == "max" ? std::max(x, updates[i]) : std::min(x, updates[i]);
    }
    bound = std::max(bound, std::abs(x));
  }
  e.accumulates(bound, is_whole);
  e.give(result);
}

// Puts each element of operand 2 at its target in operand 0.
void scatter(Evaluation& e, const Indices& targets) {
  const std::string_view reduction = e.op.word("reduction", "none");
  if (reduction != "none") return scatter_and_reduce(e, targets, reduction);
  const std::int64_t count = e.held_count();
  const std::int64_t width = width_of(e.dtype(2));
  const TensorBytes updates = e.weights.read(e.operand(2));
  const auto update = [&](std::int64_t i) { return updates.bytes().substr(i * width, width); };
  Indices positions = in_order(count);
  for (std::int64_t i = 0; i < std::ssize(targets); ++i) {
    const std::int64_t earlier = std::exchange(positions[targets[i]], count + i) - count;
    require(earlier < 0 || update(earlier) == update(i), "it writes one element twice, and the order is undefined");
  }
  e.give_picked(positions, {0, 2});
}

void scatter_elements(Evaluation& e) {
  require(std::ranges::equal(e.sizes(1), e.sizes(2)), kMisfit);
  scatter(e, element_positions(e));
}

void scatter_nd(Evaluation& e) {
  const std::int64_t count = e.operand(2).count();
  require(count <= kMostHeldElements, kTooLargeToHold);
  scatter(e, slice_positions(e, 0, count));
}

// Which of `size` elements stands at `index`, which may lie outside them.
std::int64_t padded_index(std::int64_t index, std::int64_t size, std::string_view mode) {
  if (0 <= index && index < size) return index;
  if (mode == "constant") return kZero;
  if (mode == "edge") return std::clamp<std::int64_t>(index, 0, size - 1);
  require(mode == "reflect" || mode == "wrap", "its mode is not known");
  const std::int64_t reflected = index < 0 ? -index : 2 * (size - 1) - index;
  const std::int64_t wrapped = index < 0 ? index + size : index - size;
  const std::int64_t found = mode == "wrap" ? wrapped : reflected;
  require(0 <= found && found < size, "runtimes differ on padding that is longer than its axis");
  return found;
}

void pad(Evaluation& e) {
  e.held_count();
  const Sizes x = e.sizes(0);
  const std::string_view mode = e.op.word("mode", "constant");
  const auto amounts = rules::pad_amounts(e.op);
  std::vector<Indices> axes(x.size());
  for (std::size_t axis = 0; axis < x.size(); ++axis) {
    const std::int64_t before = amounts[axis].first.offset();
    const std::int64_t least = std::min(before, amounts[axis].second.offset());
    require(least >= 0 || (mode == "constant" && least > -x[axis]),
            "runtimes differ on this padding of a cropped axis");
    for (std::int64_t i = 0; i < e.result_sizes()[axis]; ++i)
      axes[axis].push_back(padded_index(i - before, x[axis], mode));
  }
  Indices positions = grid_positions(axes, strides_of(x));
  if (e.op.node.attribute("value") != nullptr) {
    const Numbers data = e.numbers(0);
    const double value = e.real("value", 0);
    Numbers padded;
    for (const std::int64_t position : positions) padded.push_back(position == kZero ? value : data[position]);
    return e.give(padded);
  }
  if (e.has(2)) {
    require(e.operand(2).count() == 1, "its value is not one element");
    std::ranges::replace(positions, kZero, e.operand(0).count());
  }
  e.give_picked(positions, {0, 2});
}

// How far right of the main diagonal each element of the result lies.
Indices diagonals(Evaluation& e) {
  const Sizes sizes = e.result_sizes();
  require(sizes.size() >= 2, "its operand is no matrix");
  const std::int64_t rows = sizes[sizes.size() - 2];
  const std::int64_t columns = sizes.back();
  Indices found = in_order(e.held_count());
  for (std::int64_t& i : found) i = i % columns - i / columns % rows;
  return found;
}

void triangle(Evaluation& e) {
  const std::int64_t k = e.has(1) ? e.integer(1) : 0;
  const bool upper = e.op.flag("upper", true);
  Indices positions = diagonals(e);
  for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
    const bool is_kept = upper ? positions[i] >= k : positions[i] <= k;
    positions[i] = is_kept ? i : kZero;
  }
  e.give_picked(positions);
}

void eye(Evaluation& e) {
  require(e.sizes(0).size() == 2, "its operand is no matrix");
  const std::int64_t k = e.op.integer("k", 0);
  Numbers result;
  for (const std::int64_t diagonal : diagonals(e)) result.push_back(diagonal == k ? 1 : 0);
  e.give(result);
}

void one_hot(Evaluation& e) {
  // From this opset on, a negative index counts from the end.
  constexpr std::int64_t kNegativeIndices = 11;
  require(e.operand(2).count() == 2, "it does not have two values");
  require(e.survey(0).unit == 1, "runtimes differ on an index that is no whole number");
  Indices positions(e.held_count(), 0);
  const Around around(e.result_sizes(), e.op.axis(e.op.integer("axis", -1), e.result_sizes().size()));
  const auto depth = static_cast<double>(around.length);
  const Numbers indices = e.numbers(0);
  for (std::int64_t lane = 0; lane < around.lanes(); ++lane) {
    require(indices[lane] >= 0 || e.op.opset >= kNegativeIndices, "runtimes differ on a negative index");
    const double index = indices[lane] < 0 ? indices[lane] + depth : indices[lane];
    if (0 <= index && index < depth) positions[around.at(lane, static_cast<std::int64_t>(index))] = 1;
  }
  e.give_picked(positions, {2});
}

void non_zero(Evaluation& e) {
  const Sizes sizes = e.sizes(0);
  require(!sizes.empty(), "runtimes differ on the rank for a scalar");
  const Numbers x = e.numbers(0);
  e.set_result_sizes({std::ssize(sizes), std::ssize(x) - std::ranges::count(x, 0.0)});
  Numbers result;
  result.reserve(e.held_count());
  const Integers strides = strides_of(sizes);
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    for (std::int64_t i = 0; i < std::ssize(x); ++i) {
      const std::int64_t index = i / strides[axis] % sizes[axis];
      if (x[i] != 0) result.push_back(static_cast<double>(index));
    }
  }
  e.give(result);
}

// onnxruntime adds the step again and again, so its error grows with the length.
void range(Evaluation& e) {
  constexpr double kMostDrift = 1e-6;
  const DType dtype = e.dtype(0);
  const double start = e.number(0);
  const double step = e.number(2);
  Numbers result(e.held_count());
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = start + static_cast<double>(i) * step;
  if (is_integer(dtype)) {
    require(std::abs(start) + std::abs(e.number(1)) < kExactInDouble, "runtimes differ on integers this large");
    return e.give(result);
  }
  double sum = start;
  double drift = 0;
  for (const double x : result) {
    drift = std::max(drift, std::abs(sum - x));
    sum = rounded_to(dtype, sum + step);
  }
  const double largest = std::max(std::abs(start), std::abs(result.back()));
  require(drift <= kMostDrift * largest, "runtimes differ on it by more than rounding");
  if (drift > 0) e.rounds();
  e.give(result);
}

constexpr auto kIndexingKernels = std::to_array<Kernel>({
    {"Gather", gather},
    {"GatherElements", gather_elements},
    {"GatherND", gather_nd},
    {"Scatter ScatterElements", scatter_elements},
    {"ScatterND", scatter_nd},
    {"Pad", pad},
    {"Trilu", triangle},
    {"EyeLike", eye},
    {"OneHot", one_hot},
    {"NonZero", non_zero},
    {"Range", range},
});

}  // namespace

std::span<const Kernel> indexing_kernels() { return kIndexingKernels; }

}  // namespace slicewise::evaluate
