#include "compiler/expand/exponentials.h"

#include <cfloat>
#include <cmath>
#include <numbers>

#include "compiler/expand/polynomials.h"
#include "stablehlo/rewrite/logarithms.h"

namespace pjrun::bytecode {
namespace {

/// What depends on whether x is float32 or float64.
struct Precision {
  ElementType bits;
  double fraction_bits;
  double bias;
  /// ln 2 in two parts, so that any exponent times the first is exact.
  double ln2_high;
  double ln2_low;
  int exponential_degree;
  int logarithm_degree;
  double least_normal;
};

Precision precision_of(const Tensor& x) {
  if (is_float64(x))
    return {ElementType::int64, 52, 1023, 0x1.62e42feep-1, 0x1.a39ef35793c76p-33, 13, 9, DBL_MIN};
  return {ElementType::int32, 23, 127, 0x1.62e4p-1, 0x1.7f7d1cp-20, 7, 4, FLT_MIN};
}

/// A number rounded to a whole one, both as a float and as an integer.
struct Whole {
  Tensor real;
  Tensor integer;
};

/// Adding a large constant drops the fraction, and leaves the integer in the low bits. Only those
/// bits of the integer mean anything.
Whole round_to_whole(const Tensor& x) {
  const Precision precision = precision_of(x);
  const double shifter = std::ldexp(1.5, static_cast<int>(precision.fraction_bits));
  const Tensor shifted = x + shifter;
  return {shifted - shifter, bitcast(shifted, precision.bits)};
}

/// 2^(n + extra), which must be a normal number.
Tensor two_to_the(const Tensor& n, double extra, const Tensor& model) {
  const Precision precision = precision_of(model);
  return bitcast(binary("shift_left_v1", n + (precision.bias + extra), precision.fraction_bits),
                 model.element());
}

/// In two steps, since 2^n itself may be out of range.
Tensor scaled(const Tensor& x, const Whole& n) {
  const Tensor half = binary("shift_right_logical_v1", n.integer, 1);
  return x * two_to_the(half, 0, x) * two_to_the(n.integer - half, 0, x);
}

/// exp(r) - 1, for r within ln 2 / 2 of zero.
Tensor small_exponential_minus_one(const Tensor& r) {
  return r * r *
             polynomial(r, precision_of(r).exponential_degree - 2,
                        [](int k) { return 1 / std::tgamma(k + 3); }) +
         r;
}

/// x is n ln 2 + r. This gives n, and exp(r) - 1.
std::pair<Whole, Tensor> reduce_exponent(const Tensor& x) {
  const Precision precision = precision_of(x);
  const Whole n = round_to_whole(x * std::numbers::log2e);
  return {
      n, small_exponential_minus_one(x - n.real * precision.ln2_high - n.real * precision.ln2_low)};
}

/// Past this many doublings or halvings, the result is infinite or zero.
double most_doublings(const Tensor& x) { return precision_of(x).bias + 1.25; }

/// log(1 + near), less `near` itself, as 2 atanh(near / (2 + near)) has it.
Tensor logarithm_correction(const Tensor& near) {
  const Tensor ratio = near / (near + 2);
  const Tensor square = ratio * ratio;
  const Tensor tail = square * polynomial(square, precision_of(near).logarithm_degree,
                                          [](int k) { return 2.0 / (2 * k + 3); });
  return ratio * (tail - near);
}

/// Gives `usual` for a positive and finite x. A denormal counts as zero.
Tensor with_special_logarithms(const Tensor& x, const Tensor& usual) {
  const double least = precision_of(x).least_normal;
  const Tensor special = where(abs(x) < least, -HUGE_VAL, where(x > 0, x, std::nan("")));
  return where((x >= least) & (x < HUGE_VAL), usual, special);
}

}  // namespace

Tensor exponential(const Tensor& x) {
  const double most = most_doublings(x) * std::numbers::ln2;
  const auto [n, rest] = reduce_exponent(limited(x, -most, most));
  return scaled(rest + 1, n);
}

Tensor power_of_two(const Tensor& x) {
  const Tensor y = limited(x, -most_doublings(x), most_doublings(x));
  const Whole n = round_to_whole(y);
  return scaled(small_exponential_minus_one((y - n.real) * std::numbers::ln2) + 1, n);
}

Tensor exponential_minus_one(const Tensor& x) {
  const auto [n, rest] = reduce_exponent(limited(x, -40, most_doublings(x) * std::numbers::ln2));
  const Tensor half = two_to_the(n.integer, -1, x);
  return where(abs(x) < 0x1p-54, x, (half * rest + (half - 0.5)) * 2);
}

Tensor hyperbolic_tangent(const Tensor& x) {
  if (!is_float64(x)) return limited(odd_ratio(limited(x, -9, 9), tanh_float32), -1, 1);
  const Tensor grown = exponential_minus_one(limited(2 * abs(x), 0, 40));
  return with_sign_of(grown / (grown + 2), x);
}

Tensor logarithm(const Tensor& x) {
  const Precision precision = precision_of(x);
  const auto [exponent, fraction] = split_exponent(x);
  const Tensor near = fraction - 1;
  return with_special_logarithms(
      x, exponent * precision.ln2_high +
             (near + (logarithm_correction(near) + exponent * precision.ln2_low)));
}

Tensor binary_logarithm(const Tensor& x) {
  const auto [exponent, fraction] = split_exponent(x);
  const Tensor near = fraction - 1;
  return with_special_logarithms(
      x, (near + logarithm_correction(near)) * std::numbers::log2e + exponent);
}

Tensor logarithm_of_one_plus(const Tensor& x) {
  const Tensor sum = x + 1;
  // What the sum lost by rounding.
  const Tensor lost = where((sum > 0) & (sum < HUGE_VAL), (x - (sum - 1)) / sum, 0);
  return where(equal(sum, 1), x, logarithm(sum) + lost);
}

}  // namespace pjrun::bytecode
