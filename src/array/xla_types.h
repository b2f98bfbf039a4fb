#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "pjrun/element_type.h"

namespace pjrun {

/// XLA's PrimitiveType, which its protocol buffers and its FFI use.
inline constexpr auto xla_primitive_types = [] {
  using enum ElementType;
  return std::to_array<std::pair<ElementType, std::uint32_t>>({
      {float32, 11},
      {float64, 12},
      {int32, 4},
      {uint8, 6},
      {boolean, 1},
      {int8, 2},
      {int16, 3},
      {int64, 5},
      {uint16, 7},
      {uint32, 8},
      {uint64, 9},
      {float16, 10},
      {complex64, 15},
      {bfloat16, 16},
      {complex128, 18},
      {float8_e5m2, 19},
      {float8_e4m3fn, 20},
      {int4, 21},
      {uint4, 22},
      {float8_e4m3b11fnuz, 23},
      {float8_e5m2fnuz, 24},
      {float8_e4m3fnuz, 25},
      {int2, 26},
      {uint2, 27},
      {float8_e4m3, 28},
      {float8_e3m4, 29},
      {float4_e2m1fn, 32},
      {float8_e8m0fnu, 33},
  });
}();

}  // namespace pjrun
