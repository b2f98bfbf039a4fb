#include "rules.h"

#include <cmath>

#include "array/element_traits.h"
#include "array/number.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun::conformance {
namespace {

/// The value's place among the format's numbers, counted from zero.
long double rank_of(long double value, const FloatFormat& format) {
  const int lowest_exponent = 1 - format.bias;
  const int exponent = value == 0 ? lowest_exponent : std::max(std::ilogb(value), lowest_exponent);
  const long double rank =
      std::ldexp(static_cast<long double>(exponent - lowest_exponent), format.mantissa_bits) +
      std::ldexp(std::fabs(value), format.mantissa_bits - exponent);
  return std::copysign(rank, value);
}

bool obeys(long double actual, long double expected, std::string_view rule,
           const ElementTraits& element, long double size) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return true;
  if (rule == "exact" || !std::isfinite(actual) || !std::isfinite(expected)) return false;
  if (rule == "ulp3")
    return std::fabs(rank_of(actual, element.format) - rank_of(expected, element.format)) <= 3;
  if (rule.starts_with("rel"))
    return std::fabs(actual - expected) <= size * parse_number<double>(rule.substr(3)).value();
  if (!rule.starts_with("abs")) reject("there is no rule '{}'", rule);
  return std::fabs(actual - expected) <= parse_number<double>(rule.substr(3)).value();
}

}  // namespace

std::optional<std::string> find_violation(const Array& actual, const Array& expected,
                                          std::string_view rule) {
  if (actual.type() != expected.type())
    return std::format("{} in place of {}", to_string(actual.type()), to_string(expected.type()));
  const ElementTraits& element = traits(expected.type().element());
  for (std::size_t i = 0; i < expected.type().element_count(); ++i) {
    const Number got = load_number(actual, i);
    const Number wanted = load_number(expected, i);
    if (obeys(got.real(), wanted.real(), rule, element, std::abs(wanted)) &&
        obeys(got.imag(), wanted.imag(), rule, element, std::abs(wanted)))
      continue;
    return std::format("element {} is {} in place of {}, under the rule {}", i,
                       format_number(element.type, got), format_number(element.type, wanted), rule);
  }
  return std::nullopt;
}

}  // namespace pjrun::conformance
