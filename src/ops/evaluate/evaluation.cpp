#include "ops/evaluate/evaluation.h"

#include <cstring>

namespace slicewise::evaluate {
namespace {

constexpr std::size_t kMostMemory = std::size_t{256} << 20U;
// A few seconds.
constexpr double kMostWork = 0x1p30;
// Each stored element that is read allows this much more, so that no model is too large to fold.
constexpr std::int64_t kWorkPerWeight = 4;
// Small results are computed at once, so that other rewrites can see their elements and equal ones are merged.
constexpr std::size_t kLargestEager = std::size_t{64} << 10U;
constexpr std::size_t kMostEagerMemory = std::size_t{32} << 20U;
// Recipes that share an operand each compute it, so a long chain of them could take exponential time.
constexpr int kMostRecipes = 32;
// Numbers with finer parts than this are not taken to sum exactly.
constexpr double kFinestUnit = 0x1p-12;

}  // namespace

Indices grid_positions(std::span<const Indices> axes, Sizes strides) {
  Indices positions{0};
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    Indices finer;
    finer.reserve(positions.size() * axes[axis].size());
    for (const std::int64_t start : positions) {
      for (const std::int64_t index : axes[axis])
        finer.push_back(start == kZero || index == kZero ? kZero : start + index * strides[axis]);
    }
    positions = std::move(finer);
  }
  return positions;
}

Evaluation::Evaluation(Op& subject, const Literals& operands, Arena& memory, Spending& spending,
                       const std::function<void()>& on_rounding)
    : op(subject),
      weights(op.model().weights()),
      arena(memory),
      operands_(operands),
      spending_(spending),
      on_rounding_(on_rounding) {
  for (const ValueId id : op.node.outputs) {
    require(id != kAbsent, "one of its outputs is left out");
    const Tensor result = op.knowledge().current(id);
    types_.push_back(result.dtype);
    shapes_.push_back(result.ranked ? as_constants(result.shape) : std::nullopt);
  }
  for (const Literal* operand : operands_) {
    if (operand != nullptr && !spending_.recipes.contains(operand)) spending_.work -= kWorkPerWeight * operand->count();
  }
}

const Literal& Evaluation::operand(std::size_t i) const {
  require(has(i), "an operand is missing");
  return *operands_[i];
}

template <class T>
std::vector<T> Evaluation::load(std::size_t i) {
  const Literal& literal = operand(i);
  require(literal.count() <= kMostHeldElements, kTooLargeToHold);
  spend(static_cast<double>(literal.count()));
  std::vector<T> elements(literal.count());
  const TensorBytes all = weights.read(literal);
  decode<T>(literal.dtype, all.bytes().data(), elements);
  return elements;
}

Numbers Evaluation::numbers(std::size_t i) {
  Numbers all = load<double>(i);
  const auto is_exact = [](double x) { return std::abs(x) < kExactInDouble; };
  require(!is_integer(dtype(i)) || std::ranges::all_of(all, is_exact), "runtimes differ on integers this large");
  return all;
}

Indices Evaluation::integers(std::size_t i) {
  require(is_integer(dtype(i)), "an operand is not of an integer type");
  return load<std::int64_t>(i);
}

double Evaluation::number(std::size_t i) {
  require(operand(i).count() == 1, "an operand that must be one number is not");
  return numbers(i)[0];
}

std::int64_t Evaluation::integer(std::size_t i) {
  require(operand(i).count() == 1, "an operand that must be one number is not");
  return integers(i)[0];
}

void Evaluation::for_each_number(const Literal& literal, const std::function<void(std::span<const double>)>& visit) {
  if (spending_.recipes.contains(&literal)) spend(static_cast<double>(literal.count()));
  for_each_chunk<double>(weights, literal, visit);
}

Survey Evaluation::survey(const Literal& literal) {
  Survey found;
  for_each_number(literal, [&](std::span<const double> chunk) {
    for (const double x : chunk) {
      found.least = std::min(found.least, x);
      found.greatest = std::max(found.greatest, x);
      if (std::isfinite(x)) found.largest_finite = std::max(found.largest_finite, std::abs(x));
      found.has_nan |= std::isnan(x);
      found.has_zero |= x == 0;
      found.has_negative_zero |= x == 0 && std::signbit(x);
      while (found.unit > 0 && std::isfinite(x) && x / found.unit != std::floor(x / found.unit))
        found.unit = found.unit > kFinestUnit ? found.unit / 2 : 0;
    }
  });
  return found;
}

double Evaluation::real(std::string_view name, float fallback) const {
  const Attribute* found = op.attribute(name, AttributeType::Float);
  return found != nullptr ? found->number : fallback;
}

Sizes Evaluation::result_sizes(std::size_t i) const {
  require(knows_result_sizes(i), "the shape of its result is not known");
  return *shapes_[i];
}

std::int64_t Evaluation::held_count() {
  const std::int64_t elements = volume(result_sizes(results_.size()));
  require(elements <= kMostHeldElements, kTooLargeToHold);
  return elements;
}

void Evaluation::rounds() {
  on_rounding_();
  is_rounded_ = true;
}

void Evaluation::accumulates(double bound, bool of_plain_numbers) {
  const DType type = result_dtype();
  if (of_plain_numbers && bound <= largest_exact_integer(type)) return;
  require(is_float(type), "it may overflow, and runtimes differ on that");
  rounds();
}

void Evaluation::spend(double steps) {
  require(static_cast<double>(spending_.work) + steps <= kMostWork, "it would take too long to compute");
  spending_.work += static_cast<std::int64_t>(steps);
}

std::span<char> Evaluation::hold_result() {
  const std::size_t i = results_.size();
  Literal& result = *arena.make(Literal{.dtype = types_[i], .dims = arena.copy(result_sizes(i))});
  const std::size_t size = result.byte_size();
  require(size <= Weights::kLargestSmall || size + spending_.memory <= kMostMemory, kTooLargeToHold);
  spending_.memory += size;
  using Word = std::uint64_t;  // Aligned for every element type.
  char* bytes = reinterpret_cast<char*>(arena.allocate<Word>(size / sizeof(Word) + 1).data());
  result.bytes = std::string_view(bytes, size);
  results_.push_back(&result);
  return {bytes, size};
}

void Evaluation::give(Fill fill, std::size_t granule) {
  const std::size_t i = results_.size();
  const std::size_t size = Literal{.dtype = types_[i], .dims = result_sizes(i)}.byte_size();
  int recipes = 1;
  double computed_elements = 0;
  for (const Literal* operand : operands_) {
    const auto known = spending_.recipes.find(operand);
    if (known == spending_.recipes.end()) continue;
    recipes += known->second;
    computed_elements += static_cast<double>(operand->count());
  }
  const bool is_small = size <= kLargestEager && spending_.memory < kMostEagerMemory;
  if (is_small || recipes > kMostRecipes) {
    spend(computed_elements + static_cast<double>(held_count()));
    const std::span<char> bytes = hold_result();
    if (size > 0) fill(0, bytes);
    return;
  }
  give(weights.computed(types_[i], result_sizes(i), std::move(fill), granule));
  if (!results_.back()->bytes) spending_.recipes.emplace(results_.back(), recipes);
}

void Evaluation::give(const View& view) {
  const std::int64_t width = width_of(view.source->dtype);
  require(volume(view.sizes) == volume(result_sizes(results_.size())), kMisfit);
  give(
      [view, width, &store = weights](std::size_t first, std::span<char> out) { view.read(store, first / width, out); },
      view.granule());
}

void Evaluation::give(const Numbers& numbers) {
  require(std::ssize(numbers) == held_count(), kMisfit);
  const DType type = types_[results_.size()];
  encode<double>(type, numbers, hold_result().data());
}

void Evaluation::give_picked(const Indices& positions, std::initializer_list<std::size_t> sources) {
  require(std::ssize(positions) == held_count(), kMisfit);
  const std::int64_t width = width_of(result_dtype());
  std::string all;
  for (const std::size_t i : sources) {
    if (!has(i)) continue;
    require(operand(i).count() <= kMostHeldElements, kTooLargeToHold);
    const TensorBytes part = weights.read(operand(i));
    all += part.bytes();
  }
  const std::size_t source_count = all.size() / width;
  spend(static_cast<double>(source_count + positions.size()));
  char* out = hold_result().data();
  for (const std::int64_t position : positions) {
    if (position != kZero) all.copy(out, width, position * width);
    out += width;
  }
}

Literals Evaluation::finish() {
  // onnxruntime keeps float32 between nodes that it has no 16-bit kernel for, so there it need not overflow.
  if (is_rounded_ && is_half(result_dtype()) && survey(*results_[0]).has_infinity()) {
    const auto is_infinite = [&](const Literal* each) { return each != nullptr && survey(*each).has_infinity(); };
    require(std::ranges::any_of(operands_, is_infinite), "it overflows 16 bits, and runtimes may compute in more");
  }
  return results_;
}

}  // namespace slicewise::evaluate
