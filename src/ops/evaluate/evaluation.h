// What a kernel sees of one node, and how it answers. A kernel checks all that could fail before it answers.
#pragma once

#include <cmath>

#include "ops/evaluate/evaluate.h"
#include "ops/evaluate/view.h"

namespace slicewise::evaluate {

/// What one look at all of an operand's elements shows.
struct Survey {
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
  double largest_finite = 0;  ///< By magnitude.
  bool has_nan = false;
  bool has_zero = false;
  bool has_negative_zero = false;
  /// The largest power of two, up to 1, of which every finite element is a multiple. 0 if that is tiny.
  double unit = 1;

  bool has_infinity() const { return least == -HUGE_VAL || greatest == HUGE_VAL; }
  /// Sums and products of such numbers are exact in any order, while they are few enough units.
  bool is_plain() const { return !has_nan && !has_negative_zero && !has_infinity(); }
  bool is_whole() const { return is_plain() && unit == 1; }
};

/// A shape around one of its axes.
struct Around {
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;

  Around(Sizes sizes, std::size_t axis)
      : outer(volume(sizes.first(axis))), length(sizes[axis]), inner(volume(sizes.subspan(axis + 1))) {}
  /// A lane is the elements that differ only in their place on the axis.
  std::int64_t lanes() const { return outer * inner; }
  std::int64_t at(std::int64_t lane, std::int64_t i) const {
    return (lane / inner * length + i) * inner + lane % inner;
  }
};

inline void require(bool holds, std::string_view why) {
  if (!holds) throw Declined{why};
}

/// The most elements of a tensor that a kernel holds whole. As doubles, they are 32 MiB.
inline constexpr std::int64_t kMostHeldElements = 1 << 22;
inline constexpr std::string_view kTooLargeToHold = "it is too large to compute in memory";
inline constexpr std::string_view kMisfit = "its operands do not fit each other";

/// As a position to pick: no element, but a zero.
inline constexpr std::int64_t kZero = -1;

/// The positions of a grid with these indices on each axis. One with an index of kZero is kZero.
Indices grid_positions(std::span<const Indices> axes, Sizes strides);

class Evaluation {
 public:
  Evaluation(Op& subject, const Literals& operands, Arena& memory, Spending& spending,
             const std::function<void()>& on_rounding);

  // Operands.
  std::size_t count() const { return operands_.size(); }
  bool has(std::size_t i) const { return i < operands_.size() && operands_[i] != nullptr; }
  const Literal& operand(std::size_t i) const;
  Sizes sizes(std::size_t i) const { return operand(i).dims; }
  DType dtype(std::size_t i) const { return operand(i).dtype; }
  /// All the elements at once, so there must not be too many.
  Numbers numbers(std::size_t i);
  Indices integers(std::size_t i);
  /// The only element.
  double number(std::size_t i);
  std::int64_t integer(std::size_t i);
  /// Of any number of elements.
  Survey survey(std::size_t i) { return survey(operand(i)); }
  Survey survey(const Literal& literal);
  void for_each_number(const Literal& literal, const std::function<void(std::span<const double>)>& visit);

  // Attributes, beside those of `op`.
  double real(std::string_view name, float fallback) const;
  /// The attribute `axis`, for operand 0.
  std::size_t axis(std::int64_t fallback) { return op.axis(op.integer("axis", fallback), sizes(0).size()); }

  // Results, as inference found them.
  DType result_dtype(std::size_t i = 0) const { return types_[i]; }
  bool knows_result_sizes(std::size_t i = 0) const { return shapes_[i].has_value(); }
  Sizes result_sizes(std::size_t i = 0) const;
  /// For a shape that depends on values.
  void set_result_sizes(const Integers& sizes) { shapes_[0] = sizes; }
  /// The element count of a result that is to be held in memory, which bounds it.
  std::int64_t held_count();

  /// Runtimes may differ in the last bits of the result.
  void rounds();
  /// The result is made of sums or products, of which no partial one exceeds `bound` units.
  void accumulates(double bound, bool of_plain_numbers);
  /// Accounts for this many steps of work.
  void spend(double steps);

  // Answers, one for each output in turn. The first two stream, so they suit weights of any size.
  void give(Fill fill, std::size_t granule = 1);
  void give(const View& view);
  void give(const Numbers& numbers);
  void give(const Literal& literal) { results_.push_back(&literal); }
  /// Copies of elements, by their positions in these operands laid end to end.
  void give_picked(const Indices& positions, std::initializer_list<std::size_t> sources = {0});
  /// The answers, once they are checked.
  Literals finish();

  Op& op;
  Weights& weights;
  Arena& arena;

 private:
  template <class T>
  std::vector<T> load(std::size_t i);
  std::span<char> hold_result();

  const Literals& operands_;
  Spending& spending_;
  const std::function<void()>& on_rounding_;
  SmallVector<DType, 2> types_;
  SmallVector<std::optional<Integers>, 1> shapes_;
  Literals results_;
  bool is_rounded_ = false;
};

struct Kernel {
  std::string_view names;  ///< Separated by spaces.
  void (*run)(Evaluation&);
};

// One table for each family.
std::span<const Kernel> elementwise_kernels();
std::span<const Kernel> moving_kernels();
std::span<const Kernel> indexing_kernels();
std::span<const Kernel> reducing_kernels();
std::span<const Kernel> product_kernels();
std::span<const Kernel> resize_kernels();

}  // namespace slicewise::evaluate
