#include "compiler/expand/trigonometry.h"

#include <array>
#include <cmath>
#include <functional>
#include <numbers>

#include "stablehlo/rewrite/tensor_ops.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

using std::numbers::pi;

constexpr std::int64_t fewest_vectorized_angles = 4;

// pi / 2, 33 bits at a time, so that a count of quarter turns under 2^20 times each is exact.
constexpr std::array radians_in_a_quarter = {0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
                                             0x1.b839a252049c1p-104};
constexpr double largest_float64_angle = 1e6;

// 1 / (2 pi), 29 bits at a time, so that a float32 times each is exact. The last is all the rest,
// which makes a few millionths of a turn of any float32.
constexpr std::array turns_in_a_radian = {0x145f306dp-31,  0x19391054p-60,  0x14fe13abp-89,
                                          0x1d1f534dp-118, 0x1b81b6c5p-147, 0x1.5993c439041fep-150};

/// The first terms of a power series that has only odd powers.
Tensor odd_series(const Tensor& x, int terms, const std::function<double(int power)>& coefficient) {
  const Tensor square = x * x;
  Tensor sum = square * coefficient(2 * terms - 1);
  for (int power = 2 * terms - 3; power > 1; power -= 2) sum = (sum + coefficient(power)) * square;
  return (sum + coefficient(1)) * x;
}

double alternating(int power) { return power % 4 == 1 ? 1 : -1; }

Tensor off_whole(const Tensor& x) { return x - unary("round_nearest_even_v1", x); }

/// From -1/2 to 1/2. Whole turns drop out of each product exactly, however large the angle.
Tensor turns_of(const Tensor& radians) {
  const Tensor x64 = convert(radians, ElementType::float64);
  Tensor turns = off_whole(x64 * turns_in_a_radian[0]);
  for (std::size_t i = 1; i + 1 < turns_in_a_radian.size(); ++i)
    turns = turns + off_whole(x64 * turns_in_a_radian[i]);
  return off_whole(turns) + x64 * turns_in_a_radian.back();
}

/// Of up to a quarter turn either way.
Tensor sine_of_turns(const Tensor& turns) {
  return convert(odd_series(turns, 7,
                            [](int power) {
                              return alternating(power) * std::pow(2 * pi, power) /
                                     std::tgamma(power + 1);
                            }),
                 ElementType::float32);
}

Tensor sine(const Tensor& x) {
  const Tensor turns = turns_of(x);
  const Tensor mirrored =
      where(turns > 0.25, 0.5 - turns, where(turns < -0.25, -0.5 - turns, turns));
  // A zero keeps its sign.
  return where(equal(x, 0), x, sine_of_turns(mirrored));
}

Tensor cosine(const Tensor& x) { return sine_of_turns(0.25 - abs(turns_of(x))); }

/// The sine of x and some quarter turns, in float64, for x up to `largest_float64_angle`.
Tensor float64_sine(const Tensor& x, int added_quarters) {
  const Tensor quarters = unary("round_nearest_even_v1", x * (2 / pi));
  Tensor rest = x;
  for (const double part : radians_in_a_quarter) rest = rest - quarters * part;
  const Tensor square = rest * rest;
  // What follows the first term, over that term.
  const auto tail = [&](int first_power) {
    Term sum = 0.0;
    for (int power = first_power + 16; power > first_power; power -= 2)
      sum = square *
            (x.graph().full(x.type(), alternating(power | 1) / std::tgamma(power + 1)) + sum);
    return sum;
  };
  const Tensor quadrant = convert(quarters, ElementType::int32) + added_quarters;
  // A zero keeps its sign.
  const Tensor size = where(equal(quadrant & 1, 0), where(equal(x, 0), x, rest + rest * tail(1)),
                            x.graph().full(x.type(), 1) + tail(0));
  return where(equal(quadrant & 2, 0), size, -size);
}

/// Keeps the op for a huge angle, an infinity or NaN.
Tensors float64_sine_or_kept(Graph& graph, Op& op, int added_quarters) {
  const Tensor x(graph, op.operands[0]);
  const Tensor fits = abs(x) < largest_float64_angle;
  const Tensor fast = float64_sine(x, added_quarters);
  return {where(fits, fast, graph.keep(op).at(0))};
}

Tensor angle_of(const Tensor& y, const Tensor& x) {
  const bool is_float64 = x.element() == ElementType::float64;
  const auto is_negative = [&](const Tensor& value) {
    return bitcast(value, is_float64 ? ElementType::int64 : ElementType::int32) < 0;
  };
  const Tensor up = abs(convert(y, ElementType::float64));
  const Tensor across = abs(convert(x, ElementType::float64));
  const Tensor is_steep = up > across;
  Tensor small = where(is_steep, across, up);
  Tensor large = where(is_steep, up, across);
  if (is_float64) {
    // Their sum and difference must stay in range.
    const Tensor scale = where(large > 1, x.graph().full(x.type(), 0.5), 0x1p100);
    small = small * scale;
    large = large * scale;
  }
  // Past pi / 8, the angle is measured from the diagonal. Two infinities are on it, and two zeros
  // are not.
  const Tensor is_near_diagonal = (small >= large * (std::numbers::sqrt2 - 1)) & (large > 0);
  const Tensor slope =
      where(is_near_diagonal, small - large, small) / where(is_near_diagonal, small + large, large);
  Tensor angle = odd_series(where(equal(small, large), 0, slope), is_float64 ? 21 : 10,
                            [](int power) { return alternating(power) / power; });
  angle = where(is_near_diagonal, angle + pi / 4, angle);
  angle = where(is_steep, pi / 2 - angle, angle);
  const Tensor size = convert(where(is_negative(x), pi - angle, angle), x.element());
  return where(is_negative(y), -size, size);
}

}  // namespace

std::optional<Tensors> vectorize_trigonometry(Graph& graph, Op& op) {
  const std::string_view name = base_name(op);
  if (name != "sine" && name != "cosine" && name != "atan2") return std::nullopt;
  const Tensor x(graph, op.operands.at(0));
  const bool is_float64 = x.element() == ElementType::float64;
  if ((!is_float64 && x.element() != ElementType::float32) ||
      element_count(x.shape()) < fewest_vectorized_angles)
    return std::nullopt;
  if (name == "atan2") return Tensors{angle_of(x, {graph, op.operands.at(1)})};
  if (is_float64) return float64_sine_or_kept(graph, op, name == "cosine" ? 1 : 0);
  return Tensors{name == "sine" ? sine(x) : cosine(x)};
}

}  // namespace pjrun::bytecode
