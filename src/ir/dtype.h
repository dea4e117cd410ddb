// ONNX's element types.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "dim/algebra/interval.h"
#include "support/text.h"

namespace slicewise {

/// The types that rules name. Any other of ONNX's numbers is a valid value too.
enum class DType : std::uint8_t {
  Undefined = 0,
  Float = 1,
  Uint8 = 2,
  Int8 = 3,
  Uint16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  String = 8,
  Bool = 9,
  Float16 = 10,
  Double = 11,
  Uint32 = 12,
  Uint64 = 13,
  BFloat16 = 16,
};

namespace dtypes {

enum class Family : std::uint8_t { Other, Signed, Unsigned, Float };

struct Description {
  std::string_view name;
  int bits;
  Family family = Family::Other;
};

inline constexpr std::array<Description, 29> kTypes{{
    {"?", 0},
    {"float32", 32, Family::Float},
    {"uint8", 8, Family::Unsigned},
    {"int8", 8, Family::Signed},
    {"uint16", 16, Family::Unsigned},
    {"int16", 16, Family::Signed},
    {"int32", 32, Family::Signed},
    {"int64", 64, Family::Signed},
    {"string", 0},
    {"bool", 8, Family::Unsigned},
    {"float16", 16, Family::Float},
    {"float64", 64, Family::Float},
    {"uint32", 32, Family::Unsigned},
    {"uint64", 64, Family::Unsigned},
    {"complex64", 64},
    {"complex128", 128},
    {"bfloat16", 16, Family::Float},
    {"float8e4m3fn", 8},
    {"float8e4m3fnuz", 8},
    {"float8e5m2", 8},
    {"float8e5m2fnuz", 8},
    {"uint4", 4},
    {"int4", 4},
    {"float4e2m1", 4},
    {"float8e8m0", 8},
    {"uint2", 2},
    {"int2", 2},
    {"float6e2m3", 6},
    {"float6e3m2", 6},
}};

constexpr const Description& describe(DType dtype) {
  const auto index = static_cast<std::size_t>(dtype);
  return kTypes[index < kTypes.size() ? index : 0];
}

}  // namespace dtypes

inline DType to_dtype(std::int64_t number) {
  if (number < 0 || number > UINT8_MAX) fail<ModelError>("{} is no element type", number);
  return static_cast<DType>(number);
}

constexpr std::string_view name_of(DType dtype) { return dtypes::describe(dtype).name; }
/// 0 for strings and for types newer than the table.
constexpr int bits_of(DType dtype) { return dtypes::describe(dtype).bits; }
constexpr bool is_signed(DType dtype) { return dtypes::describe(dtype).family == dtypes::Family::Signed; }
/// Whole-byte integers and bool.
constexpr bool is_integer(DType dtype) {
  return is_signed(dtype) || dtypes::describe(dtype).family == dtypes::Family::Unsigned;
}
/// Floats of 16 bits or more.
constexpr bool is_float(DType dtype) { return dtypes::describe(dtype).family == dtypes::Family::Float; }

/// The values that an integer type holds, as far as int64 reaches.
inline Interval range_of(DType dtype) {
  if (dtype == DType::Bool) return {0, 1};
  const Wide count = Wide{1} << std::min(bits_of(dtype), 64);
  return is_signed(dtype) ? saturated(-count / 2, count / 2 - 1) : saturated(0, count - 1);
}

}  // namespace slicewise
