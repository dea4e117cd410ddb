#include "ops/evaluate/elements.h"

#include <Eigen/Core>
#include <cstring>

#include "ops/evaluate/evaluate.h"

namespace slicewise::evaluate {
namespace {

// Calls `visit` with a value of the C++ type that stores an element.
template <class Visit>
void with_storage_type(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::Float: return visit(float{});
    case DType::Double: return visit(double{});
    case DType::Float16: return visit(Eigen::half(0.0F));
    case DType::BFloat16: return visit(Eigen::bfloat16(0.0F));
    case DType::Int8: return visit(std::int8_t{});
    case DType::Int16: return visit(std::int16_t{});
    case DType::Int32: return visit(std::int32_t{});
    case DType::Int64: return visit(std::int64_t{});
    case DType::Bool:
    case DType::Uint8: return visit(std::uint8_t{});
    case DType::Uint16: return visit(std::uint16_t{});
    case DType::Uint32: return visit(std::uint32_t{});
    case DType::Uint64: return visit(std::uint64_t{});
    default: throw Declined{"elements of this type are only moved, not computed with"};
  }
}

// The 16-bit floats convert only to and from float.
template <class To, class From>
To convert(From number) {
  if constexpr (std::is_class_v<To> || std::is_class_v<From>) {
    return static_cast<To>(static_cast<float>(number));
  } else {
    return static_cast<To>(number);
  }
}

}  // namespace

double largest_exact_integer(DType dtype) {
  if (is_integer(dtype)) return std::min(static_cast<double>(range_of(dtype).high), kExactInDouble - 1);
  int digits = 0;
  with_storage_type(dtype, [&]<class Stored>(Stored) { digits = std::numeric_limits<Stored>::digits; });
  return std::ldexp(1.0, digits) - 1;
}

double rounded_to(DType dtype, double number) {
  with_storage_type(dtype, [&]<class Stored>(Stored) { number = convert<double>(convert<Stored>(number)); });
  return number;
}

template <class T>
void decode(DType dtype, const char* bytes, std::span<T> out) {
  with_storage_type(dtype, [&]<class Stored>(Stored stored) {
    for (T& number : out) {
      std::memcpy(static_cast<void*>(&stored), bytes, sizeof(Stored));
      number = convert<T>(stored);
      bytes += sizeof(Stored);
    }
  });
  if (dtype != DType::Bool) return;
  for (T& number : out) number = static_cast<T>(number != 0);
}

template <class T>
void encode(DType dtype, std::span<const T> numbers, char* out) {
  if (dtype == DType::Bool) {
    std::ranges::transform(numbers, out, [](T number) { return static_cast<char>(number != 0); });
    return;
  }
  with_storage_type(dtype, [&]<class Stored>(Stored stored) {
    for (const T number : numbers) {
      stored = convert<Stored>(number);
      std::memcpy(out, &stored, sizeof(Stored));
      out += sizeof(Stored);
    }
  });
}

template void decode(DType, const char*, std::span<double>);
template void decode(DType, const char*, std::span<std::int64_t>);
template void encode(DType, std::span<const double>, char*);
template void encode(DType, std::span<const std::int64_t>, char*);

}  // namespace slicewise::evaluate
