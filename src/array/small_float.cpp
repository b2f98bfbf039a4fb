#include "array/small_float.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace pjrun {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// float8_e8m0fnu is a bare exponent: it has no sign, zero or subnormals.
bool is_bare_exponent(const FloatFormat& format) { return format.mantissa_bits == 0; }

int sign_bit(const FloatFormat& format) {
  return 1 << (format.exponent_bits + format.mantissa_bits);
}

int largest_finite_code(const FloatFormat& format) {
  switch (format.specials) {
    case SpecialValues::ieee: return sign_bit(format) - (1 << format.mantissa_bits) - 1;
    case SpecialValues::nan_all_ones: return sign_bit(format) - 2;
    default: return sign_bit(format) - 1;
  }
}

std::optional<std::uint16_t> nan_code(const FloatFormat& format) {
  switch (format.specials) {
    case SpecialValues::ieee: return sign_bit(format) - (1 << (format.mantissa_bits - 1));
    case SpecialValues::nan_all_ones: return sign_bit(format) - 1;
    case SpecialValues::nan_negative_zero: return sign_bit(format);
    default: return std::nullopt;
  }
}

}  // namespace

double decode_small_float(const FloatFormat& format, std::uint16_t code) {
  const int magnitude = code & (sign_bit(format) - 1);
  const double sign = (code & sign_bit(format)) == 0 ? 1 : -1;
  if (magnitude > largest_finite_code(format)) {
    const bool infinite =
        format.specials == SpecialValues::ieee && magnitude == largest_finite_code(format) + 1;
    return infinite ? sign * HUGE_VAL : not_a_number;
  }
  if (format.specials == SpecialValues::nan_negative_zero && code == sign_bit(format)) {
    return not_a_number;
  }
  if (is_bare_exponent(format)) return std::ldexp(1.0, magnitude - format.bias);
  const int exponent = std::max(magnitude >> format.mantissa_bits, 1);
  const int significand = magnitude - ((exponent - 1) << format.mantissa_bits);
  return sign * std::ldexp(significand, exponent - format.bias - format.mantissa_bits);
}

std::optional<std::uint16_t> encode_small_float(const FloatFormat& format, double value) {
  if (std::isnan(value)) return nan_code(format);
  if (is_bare_exponent(format) && value <= 0) return std::nullopt;
  int sign = std::signbit(value) ? sign_bit(format) : 0;
  if (std::isinf(value)) {
    if (format.specials != SpecialValues::ieee) return std::nullopt;
    return sign | (largest_finite_code(format) + 1);
  }
  const int lowest_exponent = (is_bare_exponent(format) ? 0 : 1) - format.bias;
  const int exponent = value == 0 ? lowest_exponent : std::max(std::ilogb(value), lowest_exponent);
  const double scaled = std::ldexp(std::fabs(value), format.mantissa_bits - exponent);
  // remainder() rounds to even whatever the rounding mode. A carry moves into the exponent.
  const auto significand = static_cast<int>(scaled - std::remainder(scaled, 1.0));
  const int magnitude =
      std::max((exponent + format.bias - 1) * (1 << format.mantissa_bits) + significand, 0);
  if (magnitude > largest_finite_code(format)) return std::nullopt;
  if (magnitude == 0 && format.specials == SpecialValues::nan_negative_zero) sign = 0;
  return sign | magnitude;
}

}  // namespace pjrun
