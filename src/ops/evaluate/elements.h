// Elements of any numeric type as doubles or int64s, which is how kernels see them, and back.
#pragma once

#include <vector>

#include "ir/weights.h"

namespace slicewise::evaluate {

using Numbers = std::vector<double>;
using Indices = std::vector<std::int64_t>;

/// Elements that are converted at a time: few enough to stay in the processor's cache.
inline constexpr std::int64_t kChunk = 1 << 15;
/// A double holds every integer below this.
inline constexpr double kExactInDouble = 0x1p53;

/// In bytes. 0 for strings, and for types that share a byte.
constexpr std::int64_t width_of(DType dtype) { return bits_of(dtype) % 8 == 0 ? bits_of(dtype) / 8 : 0; }
constexpr bool is_half(DType dtype) { return is_float(dtype) && bits_of(dtype) == 16; }
/// The type holds every integer from 0 to this, and a double does too.
double largest_exact_integer(DType dtype);
/// The number as a float type holds it.
double rounded_to(DType dtype, double number);

/// `T` is double or int64. The bytes may have any alignment.
template <class T>
void decode(DType dtype, const char* bytes, std::span<T> out);
/// Floats are rounded to nearest, and integers wrap. A double must fit an integer type.
template <class T>
void encode(DType dtype, std::span<const T> numbers, char* out);

/// Visits all the elements in order, a chunk at a time.
template <class T>
void for_each_chunk(Weights& weights, const Literal& literal, const std::function<void(std::span<const T>)>& visit) {
  const std::int64_t count = literal.count();
  const std::int64_t width = width_of(literal.dtype);
  std::vector<T> chunk;
  for (std::int64_t first = 0; first < count; first += kChunk) {
    chunk.resize(std::min(kChunk, count - first));
    const TensorBytes part = weights.read(literal, first * width, chunk.size() * width);
    decode<T>(literal.dtype, part.bytes().data(), chunk);
    visit(chunk);
  }
}

}  // namespace slicewise::evaluate
