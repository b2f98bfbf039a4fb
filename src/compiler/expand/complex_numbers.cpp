#include "compiler/expand/complex_numbers.h"

#include <cmath>
#include <numbers>

#include "array/element_traits.h"
#include "compiler/expand/polynomials.h"
#include "support/code_table.h"

namespace pjrun::bytecode {
namespace {

Tensor is_infinite(const Tensor& x) { return equal(abs(x), HUGE_VAL); }

/// The larger of the two parts' sizes, and the smaller as a share of it.
std::pair<Tensor, Tensor> larger_and_ratio(const Complex& z) {
  const Tensor larger = binary("maximum_v1", abs(z.re), abs(z.im));
  const Tensor smaller = binary("minimum_v1", abs(z.re), abs(z.im));
  return {larger, where(equal(smaller, larger), 1, smaller / larger)};
}

/// 1 for an infinity and 0 for anything else, with x's sign.
Tensor unit_if_infinite(const Tensor& x) {
  return with_sign_of(convert(is_infinite(x), x.element()), x);
}

}  // namespace

Complex Complex::of(const Tensor& z) {
  if (traits(z.element()).kind == ElementKind::complex) return {real(z), imaginary(z)};
  return {z, z.graph().full(z.type(), 0)};
}

Tensor Complex::joined() const {
  return re.graph().value("complex_v1", {re, im},
                          {re.shape(), first_for(complex_parts, re.element()).value()});
}

Complex operator*(const Complex& a, const Complex& b) {
  return {a.re * b.re - a.im * b.im, a.im * b.re + a.re * b.im};
}

/// Smith's method, with C's rules where it would give NaN in both parts.
Complex operator/(const Complex& a, const Complex& b) {
  const Tensor is_steep = abs(b.re) < abs(b.im);
  const Tensor large = where(is_steep, b.im, b.re);
  const Tensor small = where(is_steep, b.re, b.im);
  const Tensor ratio = small / large;
  const Tensor scale = large + small * ratio;
  const Complex usual = {where(is_steep, a.re * ratio + a.im, a.re + a.im * ratio) / scale,
                         where(is_steep, a.im * ratio - a.re, a.im - a.re * ratio) / scale};

  const auto is_finite = [](const Complex& z) {
    return (abs(z.re) < HUGE_VAL) & (abs(z.im) < HUGE_VAL);
  };
  const auto has_infinity = [](const Complex& z) { return is_infinite(z.re) | is_infinite(z.im); };
  const auto direction = [](const Complex& z) {
    return Complex{unit_if_infinite(z.re), unit_if_infinite(z.im)};
  };
  const auto scaled_quotient = [](const Complex& x, const Complex& y, double factor) {
    return Complex{(x.re * y.re + x.im * y.im) * factor, (x.im * y.re - x.re * y.im) * factor};
  };
  const Tensor infinity = with_sign_of(a.re.graph().full(a.re.type(), HUGE_VAL), b.re);
  const Complex special = where(
      equal(b.re, 0) & equal(b.im, 0), {infinity * a.re, infinity * a.im},
      where(has_infinity(a) & is_finite(b), scaled_quotient(direction(a), b, HUGE_VAL),
            where(has_infinity(b) & is_finite(a), scaled_quotient(a, direction(b), 0), usual)));
  return where(is_nan(usual.re) & is_nan(usual.im), special, usual);
}

Complex where(const Tensor& condition, const Complex& a, const Complex& b) {
  return {where(condition, a.re, b.re), where(condition, a.im, b.im)};
}

Tensor magnitude(const Complex& z) {
  const auto [larger, ratio] = larger_and_ratio(z);
  return larger * sqrt(1 + ratio * ratio);
}

Complex sqrt(const Complex& z) {
  // The larger part of the root, which no difference of near numbers goes into.
  const Tensor large = sqrt(0.5 * abs(z.re) + magnitude({0.5 * z.re, 0.5 * z.im}));
  const Tensor small = where(equal(large, 0), 0, 0.5 * abs(z.im) / large);
  const Tensor is_left = z.re < 0;
  const Tensor is_endless = is_infinite(z.im);
  return {where(is_endless, HUGE_VAL, where(is_left, small, large)),
          with_sign_of(where(is_endless, HUGE_VAL, where(is_left, large, small)), z.im)};
}

Complex exp(const Complex& z) {
  const Tensor whole = unary("exponential_v1", z.re);
  // The size may overflow where the parts do not.
  const Tensor root = unary("exponential_v1", 0.5 * z.re);
  const auto part = [&](std::string_view name) {
    const Tensor factor = unary(name, z.im);
    return where(equal(whole, HUGE_VAL), factor * root * root, factor * whole);
  };
  return {part("cosine_v1"), where(equal(z.im, 0), z.im, part("sine_v1"))};
}

Complex log(const Complex& z) {
  const auto [larger, ratio] = larger_and_ratio(z);
  return {unary("log_v1", larger) + 0.5 * unary("log_plus_one_v1", ratio * ratio),
          binary("atan2_v1", z.im, z.re)};
}

Complex log1p(const Complex& z) {
  const Complex far = log({z.re + 1, z.im});
  const Tensor is_small = (abs(z.re) < 0.5) & (abs(z.im) < 0.5);
  return {where(is_small, 0.5 * unary("log_plus_one_v1", z.re * (z.re + 2) + z.im * z.im), far.re),
          far.im};
}

Tensor in_complex128(const Tensor& z, const std::function<Complex(const Complex&)>& function) {
  const Complex parts = Complex::of(z);
  return function(parts.converted(ElementType::float64)).converted(parts.re.element()).joined();
}

Tensor sinh(const Tensor& x) {
  const Tensor grown = unary("exponential_minus_one_v1", abs(x));
  const Tensor root = unary("exponential_v1", 0.5 * abs(x));
  return with_sign_of(where(abs(x) < 40, 0.5 * (grown + grown / (grown + 1)), 0.5 * root * root),
                      x);
}

Tensor cosh(const Tensor& x) {
  // Halving inside the exponential keeps it from overflowing too soon.
  const auto half_exponential = [](const Tensor& y) {
    return unary("exponential_v1", y - std::numbers::ln2);
  };
  return half_exponential(x) + half_exponential(-x);
}

}  // namespace pjrun::bytecode
