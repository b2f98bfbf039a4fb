#include "array/compare.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "array/element_traits.h"
#include "array/number.h"
#include "support/text.h"

namespace pjrun {
namespace {

long double finite_magnitude(long double value) {
  return std::isfinite(value) ? std::fabs(value) : 0;
}

long double distance(long double actual, long double expected) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return 0;
  return std::isfinite(actual) && std::isfinite(expected) ? std::fabs(actual - expected)
                                                          : HUGE_VALL;
}

Shape position_of(std::size_t index, const Shape& shape) {
  Shape position(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    position[axis] = static_cast<std::int64_t>(index % shape[axis]);
  }
  return position;
}

}  // namespace

double default_tolerance(ElementType type) {
  const int mantissa_bits = traits(type).format.mantissa_bits;
  return mantissa_bits > 23 ? 1e-12 : std::max(1e-5, std::ldexp(1.0, -mantissa_bits));
}

std::optional<std::string> find_difference(const ArrayType& actual, const ArrayType& expected) {
  if (actual == expected) return std::nullopt;
  return std::format("it is {}, and {} was expected", to_string(actual), to_string(expected));
}

std::optional<std::string> find_difference(const Array& actual, const Array& expected,
                                           std::optional<double> tolerance) {
  const ArrayType& type = expected.type();
  if (auto difference = find_difference(actual.type(), type)) return difference;
  if (actual == expected) return std::nullopt;

  long double scale = 0;
  long double worst = 0;
  std::size_t worst_index = 0;
  for (std::size_t i = 0; i < type.element_count(); ++i) {
    const Number got = load_number(actual, i);
    const Number wanted = load_number(expected, i);
    scale = std::max({scale, finite_magnitude(wanted.real()), finite_magnitude(wanted.imag())});
    const long double error =
        std::max(distance(got.real(), wanted.real()), distance(got.imag(), wanted.imag()));
    if (error > worst) {
      worst = error;
      worst_index = i;
    }
  }
  const bool inexact = traits(type.element()).is_inexact();
  const long double allowed =
      inexact ? scale * tolerance.value_or(default_tolerance(type.element())) : 0;
  if (worst <= allowed) return std::nullopt;
  std::string difference = std::format(
      "element [{}] is {}, and {} was expected", join(position_of(worst_index, type.shape()), ","),
      format_number(type.element(), load_number(actual, worst_index)),
      format_number(type.element(), load_number(expected, worst_index)));
  if (inexact && std::isfinite(worst)) {
    difference += std::format(" (off by {:.3g}, with {:.3g} allowed)", worst, allowed);
  }
  return difference;
}

}  // namespace pjrun
