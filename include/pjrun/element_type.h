#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "pjrun/api.h"

namespace pjrun {

/// Named as in NumPy and ml_dtypes. On the host, a type of under 8 bits takes a whole byte.
enum class ElementType : std::uint8_t {
  boolean,
  int2,
  int4,
  int8,
  int16,
  int32,
  int64,
  uint2,
  uint4,
  uint8,
  uint16,
  uint32,
  uint64,
  float4_e2m1fn,
  float8_e3m4,
  float8_e4m3,
  float8_e4m3b11fnuz,
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e5m2,
  float8_e5m2fnuz,
  float8_e8m0fnu,
  bfloat16,
  float16,
  float32,
  float64,
  complex64,
  complex128,
};

/// The NumPy name, such as "float32".
PJRUN_API std::string_view to_string(ElementType type);

/// The bytes that one element takes on the host.
PJRUN_API std::size_t byte_size(ElementType type);

/// A C++ type that is laid out as one of the element types.
template <class T>
concept NativeElement = (std::is_integral_v<T> && sizeof(T) <= 8) || std::is_same_v<T, float> ||
                        std::is_same_v<T, double> || std::is_same_v<T, std::complex<float>> ||
                        std::is_same_v<T, std::complex<double>>;

template <NativeElement T>
constexpr ElementType element_type_of() {
  using enum ElementType;
  if constexpr (std::is_same_v<T, bool>) {
    return boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? float32 : float64;
  } else if constexpr (!std::is_integral_v<T>) {
    return sizeof(T) == 8 ? complex64 : complex128;
  } else if constexpr (std::is_signed_v<T>) {
    return sizeof(T) == 1 ? int8 : sizeof(T) == 2 ? int16 : sizeof(T) == 4 ? int32 : int64;
  } else {
    return sizeof(T) == 1 ? uint8 : sizeof(T) == 2 ? uint16 : sizeof(T) == 4 ? uint32 : uint64;
  }
}

}  // namespace pjrun
