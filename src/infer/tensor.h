// What inference knows about one value of the graph.
#pragma once

#include "dim/format.h"
#include "graph/graph.h"

namespace slicewise {

using Shape = std::span<const Dim>;
using Integers = SmallVector<std::int64_t>;

/// Why something is not known.
enum class Reason : std::uint8_t {
  None,
  NoDeclaredShape,
  InputValue,
  Overridable,
  MissingData,
  UnknownOperator,
  NewerOpset,
  ValueDependent,
  RankVaries,
  ChangesInLoop,
  RuntimesDiffer,
  FloatRounding,
  TooComplex,
  NeverRuns,
  NoIterations,
};

/// The root of an unknown: the value at which knowledge was first lost.
struct Cause {
  ValueId value = kAbsent;
  Reason reason = Reason::None;

  explicit operator bool() const { return reason != Reason::None; }
  friend auto operator<=>(const Cause&, const Cause&) = default;
};

/// The least and greatest element of an integer tensor. Both occur, unless it is empty.
struct Extremes {
  Dim least;
  Dim greatest;
};

struct Tensor;

struct Sequence {
  Dim length;
  std::optional<std::span<const Tensor>> items;
};

/// For a container, the type and shape are those of the tensors inside; a dim in which they differ is unknown.
struct Tensor {
  DType dtype = DType::Undefined;
  Container container = Container::Tensor;
  DType key = DType::Undefined;
  bool ranked = false;
  bool has_values = false;
  Cause cause;  ///< Of a missing rank, else of missing values.
  Shape shape;
  /// The elements in row-major order: integers, or for a float type packed Reals.
  std::span<const Dim> values;
  const Extremes* extremes = nullptr;
  const Sequence* sequence = nullptr;

  bool has_integers() const { return has_values && is_integer(dtype); }
  bool is_sequence() const { return container == Container::Sequence || container == Container::OptionalSequence; }
  Tensor without_values() const { return {dtype, container, key, ranked, false, cause, shape, {}, nullptr, sequence}; }
};

/// As "float32[batch, 3]" or "sequence<int64[?]>".
std::string to_string(const Tensor& tensor);

/// The dims as numbers, if they all are.
std::optional<Integers> as_constants(std::span<const Dim> dims);
/// The number of elements, if it is a constant of at most `limit`.
std::optional<std::size_t> small_volume(Shape shape, std::size_t limit);

}  // namespace slicewise
