// What rules ask of biases, scales and other small operands, and what they say when a rank is missing.
#pragma once

#include "ops/op.h"

namespace slicewise::rules {

/// Whether input `i` is given and has a rank.
inline bool has_shape(const Op& op, std::size_t i) { return op.has(i) && op.input(i).ranked; }

/// Input `i`, if it is given, has exactly this shape. `what` is as in "the bias".
inline void require_shape(Op& op, std::size_t i, std::initializer_list<Dim> expected, std::string_view what) {
  if (!has_shape(op, i)) return;
  const Shape shape = op.shape(i);
  const Shape wanted(expected.begin(), expected.size());
  if (shape.size() != wanted.size()) op.cannot_run(text("{} must be {}, not {}", what, wanted, shape));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!wanted[axis].is_unknown())
      op.require(equal(shape[axis], wanted[axis]), "{} must be {}, not {}", what, wanted, shape);
  }
}

/// Input `i`, if it is given, is a scalar, or a vector of 1 or `count` elements.
inline void require_one_or(Op& op, std::size_t i, Dim count, std::string_view what) {
  if (!has_shape(op, i) || op.shape(i, 0, 1).empty()) return;
  const Dim length = op.shape(i)[0];
  if (length == 1 || length == count) return;
  op.require_any({equal(length, 1), equal(length, count)}, "{} has {} elements, not {}", what, length,
                 count == 1 ? "1" : text("1 or {}", count));
}

inline void require_one(Op& op, std::size_t i, std::string_view what) { require_one_or(op, i, 1, what); }

/// Gives every output the element type of input `i`, for a rule that runs even when input 0 has no rank.
inline void set_types_like(Op& op, std::size_t i) {
  if (op.input(0).container != Container::Tensor)
    op.malformed(text("input 0 is {}, not a tensor", to_string(op.input(0))));
  for (std::size_t k = 0; k < op.output_count(); ++k) op.output(k).dtype = op.input(i).dtype;
}

/// The first element of input `i`. onnxruntime reads no other of a position in a sequence.
inline Dim first_element(Op& op, std::size_t i) {
  const bool has_several = op.input(i).ranked && proves(greater(product(op.shape(i)), 1));
  return has_several ? op.elements(i)[0] : op.scalar(i);
}

inline Dims unknown_dims(std::size_t rank) { return Dims(rank, Dim::unknown()); }

}  // namespace slicewise::rules
