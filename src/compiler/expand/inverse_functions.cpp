#include "compiler/expand/inverse_functions.h"

#include <cmath>
#include <numbers>

#include "compiler/expand/polynomials.h"

// The complex forms are those of Kahan, "Branch cuts for complex elementary functions".

namespace pjrun::bytecode {
namespace {

// Past this, 1 is lost beside a square, and the square may overflow.
constexpr double huge_argument = 0x1p28;

Tensor log_of_one_plus(const Tensor& x) { return unary("log_plus_one_v1", x); }
Tensor other_side(const Tensor& x) { return sqrt((1 - x) * (1 + x)); }

/// log(1 + `usual`), or log(2 x) for a huge x.
Tensor logarithm_unless_huge(const Tensor& x, const Tensor& usual) {
  const Tensor is_huge = x > huge_argument;
  return log_of_one_plus(where(is_huge, x - 1, usual)) +
         where(is_huge, number_like(x, std::numbers::ln2), 0);
}

/// Swapping the parts turns each odd function into its hyperbolic twin.
Complex swapped(const Complex& z) { return {z.im, z.re}; }

}  // namespace

Tensor asin(const Tensor& x) { return binary("atan2_v1", x, other_side(x)); }
Tensor acos(const Tensor& x) { return binary("atan2_v1", other_side(x), x); }

Tensor asinh(const Tensor& x) {
  const Tensor size = abs(x);
  return with_sign_of(logarithm_unless_huge(size, size + size * size / (1 + sqrt(1 + size * size))),
                      x);
}

Tensor acosh(const Tensor& x) {
  const Tensor excess = x - 1;
  return where(x < 1, std::nan(""), logarithm_unless_huge(x, excess + sqrt(excess * (x + 1))));
}

Tensor atanh(const Tensor& x) {
  const Tensor size = abs(x);
  return where(size > 1, std::nan(""),
               with_sign_of(0.5 * log_of_one_plus(2 * size / (1 - size)), x));
}

Complex asin(const Complex& z) {
  const Complex below = sqrt(Complex{1 - z.re, -z.im});
  const Complex above = sqrt(Complex{1 + z.re, z.im});
  return {binary("atan2_v1", z.re, below.re * above.re - below.im * above.im),
          asinh(below.re * above.im - below.im * above.re)};
}

Complex acos(const Complex& z) {
  const Complex below = sqrt(Complex{1 - z.re, -z.im});
  const Complex above = sqrt(Complex{1 + z.re, z.im});
  return {2 * binary("atan2_v1", below.re, above.re),
          asinh(above.re * below.im - above.im * below.re)};
}

Complex acosh(const Complex& z) {
  const Complex angle = acos(z);
  return {abs(angle.im), with_sign_of(angle.re, z.im)};
}

Complex atanh(const Complex& z) {
  const Tensor x = abs(z.re);
  const Tensor gap = 1 - x;
  return {with_sign_of(0.25 * log_of_one_plus(4 * x / (gap * gap + z.im * z.im)), z.re),
          0.5 * binary("atan2_v1", 2 * z.im, gap * (1 + x) - z.im * z.im)};
}

Complex asinh(const Complex& z) { return swapped(asin(swapped(z))); }
Complex atan(const Complex& z) { return swapped(atanh(swapped(z))); }

}  // namespace pjrun::bytecode
