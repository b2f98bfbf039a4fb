#include "stablehlo/rewrite/gamma_functions.h"

#include <array>
#include <cmath>
#include <numbers>

#include "stablehlo/rewrite/tensor_ops.h"

// A negative argument is reflected, a small one is shifted up by the recurrence, and then
// Stirling's series is exact in float64.

namespace pjrun::bytecode {
namespace {

constexpr int recurrence_steps = 12;
constexpr double half_turn = std::numbers::pi;
/// B2, B4 and so on.
constexpr std::array bernoulli_numbers = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                          5.0 / 66, -691.0 / 2730, 7.0 / 6};

Tensor natural_log(const Tensor& x) { return unary("log_v1", x); }

/// The sum of B2k / (divisor(2k) * x^2k).
Tensor stirling_series(const Tensor& x, int (*divisor)(int)) {
  const Tensor inverse_square = 1 / (x * x);
  Tensor sum = x.graph().full({{}, x.element()}, 0);
  for (int k = bernoulli_numbers.size(); k > 0; --k)
    sum = (sum + bernoulli_numbers[k - 1] / divisor(2 * k)) * inverse_square;
  return sum;
}

/// Pi times the distance to the nearest integer, which is exact even where x is large.
Tensor angle_of(const Tensor& x) { return half_turn * (x - unary("round_nearest_even_v1", x)); }

}  // namespace

Tensor log_gamma(const Tensor& x) {
  const Tensor x64 = convert(x, ElementType::float64);
  const Tensor positive = where(x64 < 0, 1 - x64, x64);
  const Tensor is_small = positive < recurrence_steps;
  Tensor product = positive;
  for (int step = 1; step < recurrence_steps; ++step) product = product * (positive + step);
  const Tensor z = where(is_small, positive + recurrence_steps, positive);
  const Tensor shifted = (z - 0.5) * (natural_log(z) - 1) + (std::log(2 * half_turn) - 1) / 2 +
                         z * stirling_series(z, [](int n) { return n * (n - 1); });
  const Tensor direct = shifted - where(is_small, natural_log(product), 0);
  const Tensor reflected =
      std::log(half_turn) - natural_log(abs(unary("sine_v1", angle_of(x64)))) - direct;
  const Tensor finite = where(equal(x64, 1) | equal(x64, 2), 0, where(x64 < 0, reflected, direct));
  const Tensor is_pole = (x64 <= 0) & equal(angle_of(x64), 0);
  return convert(where(is_pole | equal(abs(x64), INFINITY), INFINITY, finite), x.element());
}

Tensor digamma(const Tensor& x) {
  const Tensor x64 = convert(x, ElementType::float64);
  const Tensor positive = where(x64 < 0, 1 - x64, x64);
  const Tensor z = positive + recurrence_steps;
  Tensor direct = natural_log(z) - 0.5 / z - stirling_series(z, [](int n) { return n; });
  for (int step = recurrence_steps; step-- > 0;)
    direct = direct - 1 / (step == 0 ? positive : positive + step);
  const Tensor angle = angle_of(x64);
  const Tensor cotangent = unary("cosine_v1", angle) / unary("sine_v1", angle);
  return convert(
      where(x64 < 0, where(equal(angle, 0), NAN, direct - half_turn * cotangent), direct),
      x.element());
}

Tensor hurwitz_zeta(const Tensor& s, const Tensor& q) {
  const Tensor exponent = convert(s, ElementType::float64);
  const Tensor start = convert(q, ElementType::float64);
  const auto term = [&](const Tensor& base) { return binary("power_v1", base, -exponent); };
  const Tensor far = start + recurrence_steps;
  // The Euler-Maclaurin formula gives the terms from `far` on.
  Tensor tail = far / (exponent - 1) + 0.5;
  Tensor factor = exponent / far;
  for (int k = 1; k <= std::ssize(bernoulli_numbers); ++k) {
    tail = tail + factor * (bernoulli_numbers[k - 1] / std::tgamma(2 * k + 1));
    factor = factor * (exponent + (2 * k - 1)) * (exponent + 2 * k) / (far * far);
  }
  Tensor sum = tail * term(far);
  for (int step = recurrence_steps; step-- > 0;) sum = sum + term(start + step);
  const auto is_whole = [](const Tensor& y) { return equal(unary("floor_v1", y), y); };
  const Tensor at_pole =
      where(is_whole(exponent * 0.5), start.graph().full({{}, start.element()}, INFINITY), NAN);
  sum = where((start <= 0) & is_whole(start), at_pole, sum);
  return convert(where(equal(exponent, 1), INFINITY, where(exponent < 1, NAN, sum)), s.element());
}

Tensor polygamma(const Tensor& order, const Tensor& x) {
  const Tensor n = convert(order, ElementType::float64);
  const Tensor x64 = convert(x, ElementType::float64);
  const Tensor size = unary("exponential_v1", log_gamma(n + 1)) * hurwitz_zeta(n + 1, x64);
  const Tensor value =
      where(equal(n, 0), digamma(x64), where(equal(binary("remainder_v1", n, 2), 1), size, -size));
  return convert(where((n >= 0) & equal(unary("floor_v1", n), n), value, NAN), x.element());
}

}  // namespace pjrun::bytecode
