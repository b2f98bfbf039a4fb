#pragma once

#include <cstdint>
#include <optional>

#include "array/element_traits.h"

namespace pjrun {

// The floating-point formats of 16 bits and fewer, which C++20 has no type for.

double decode_small_float(const FloatFormat& format, std::uint16_t code);

/// Rounds to nearest, ties to even. Empty if the format has no such value: it is too large, or a
/// NaN or an infinity that the format lacks.
std::optional<std::uint16_t> encode_small_float(const FloatFormat& format, double value);

}  // namespace pjrun
