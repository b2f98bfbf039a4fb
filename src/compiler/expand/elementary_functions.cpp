#include "compiler/expand/elementary_functions.h"

#include <cmath>
#include <unordered_map>

#include "array/element_traits.h"
#include "compiler/expand/exponentials.h"
#include "compiler/expand/polynomials.h"
#include "compiler/expand/trigonometry.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

constexpr std::int64_t fewest_vectorized_powers = 8;

Tensor sign_of(const Tensor& x) {
  const ElementKind kind = traits(x.element()).kind;
  if (kind == ElementKind::real)
    return where(abs(x) > 0, with_sign_of(broadcast(number_like(x, 1), x.shape()), x), x);
  const Tensor is_positive = convert(x > 0, x.element());
  return kind == ElementKind::signed_integer ? where(x < 0, -1, is_positive) : is_positive;
}

Tensor round_away_from_zero(const Tensor& x) {
  const Tensor whole = unary("floor_v1", abs(x));
  return with_sign_of(where(abs(x) - whole >= 0.5, whole + 1, whole), x);
}

/// One step of Newton's method mends what the logarithm and the exponential lose.
Tensor cube_root(const Tensor& x) {
  const Tensor size = abs(x);
  const Tensor guess = power_of_two(binary_logarithm(size) * (1.0 / 3));
  const Tensor root = guess + (size / (guess * guess) - guess) * (1.0 / 3);
  return where((size > 0) & (size < HUGE_VAL), with_sign_of(root, x), x);
}

/// A negative exponent gives 0, unless the base is 1 or -1.
Tensor integer_power(const Tensor& base, const Tensor& exponent) {
  const bool is_signed = traits(base.element()).kind == ElementKind::signed_integer;
  const Tensor power = base.graph().loop(
      traits(base.element()).bits, {broadcast(number_like(base, 1), base.shape()), base, exponent},
      [](const Tensor& /*round*/, const Tensors& x) {
        return Tensors{where(equal(x[2] & 1, 1), x[0] * x[1], x[0]), x[1] * x[1],
                       binary("shift_right_logical_v1", x[2], 1)};
      })[0];
  return is_signed ? where((exponent < 0) & !equal(abs(base), 1), 0, power) : power;
}

/// For the exponents 1.5 and 2.5, of either sign.
Tensor half_power(const Tensor& x, double exponent) {
  // The root alone makes the NaN. A test of the sign would count a denormal, which is flushed.
  const Tensor base = where(equal(x, -HUGE_VAL), HUGE_VAL, x);
  // Inverting the power would overflow too soon.
  const Tensor factor = exponent < 0 ? 1 / base : base;
  const Tensor power = exponent < 0 ? factor / sqrt(base) : factor * sqrt(base);
  return abs(std::abs(exponent) == 1.5 ? power : power * factor);
}

/// In float64, whose logarithm is precise enough for any float32 exponent.
Tensor float32_power(const Tensor& x, const Tensor& y) {
  const Tensor doublings =
      binary_logarithm(convert(abs(x), ElementType::float64)) * convert(y, ElementType::float64);
  const Tensor size = convert(power_of_two(doublings), ElementType::float32);
  const auto is_whole = [](const Tensor& value) { return equal(unary("floor_v1", value), value); };
  const Tensor power = where(has_sign_bit(x) & is_whole(y) & !is_whole(y * 0.5), -size, size);
  const Tensor is_one = equal(y, 0) | equal(x, 1) | (equal(x, -1) & equal(abs(y), HUGE_VAL));
  return where(is_one, 1, where((x < 0) & (x > -HUGE_VAL) & !is_whole(y), std::nan(""), power));
}

/// Rounds to fewer bits of mantissa, ties to even. What then leaves the exponent's range becomes
/// infinite or zero.
Tensor reduce_precision(const Tensor& x, std::int64_t exponent_bits, std::int64_t mantissa_bits) {
  const FloatFormat& format = traits(x.element()).format;
  Tensor rounded = x;
  if (const auto dropped = static_cast<int>(format.mantissa_bits - mantissa_bits); dropped > 0) {
    const Tensor bits = bitcast(x, is_float64(x) ? ElementType::int64 : ElementType::int32);
    const Tensor is_odd = binary("shift_right_logical_v1", bits, dropped) & 1;
    rounded =
        bitcast((bits + is_odd + (std::ldexp(1.0, dropped - 1) - 1)) & -std::ldexp(1.0, dropped),
                x.element());
  }
  if (exponent_bits < format.exponent_bits) {
    const int bias = (1 << (exponent_bits - 1)) - 1;
    const Tensor size = abs(rounded);
    rounded = with_sign_of(where(size >= std::ldexp(1.0, bias + 1), HUGE_VAL,
                                 where(size < std::ldexp(1.0, 1 - bias), 0, size)),
                           x);
  }
  return where(is_nan(x), x, rounded);
}

using UnaryFunction = Tensor (*)(const Tensor&);

UnaryFunction find_real_function(std::string_view name) {
  static const std::unordered_map<std::string_view, UnaryFunction> functions = {
      {"cbrt", cube_root},
      {"exp2", power_of_two},
      {"exponential", exponential},
      {"exponential_minus_one", exponential_minus_one},
      {"is_finite", [](const Tensor& x) { return abs(x) < HUGE_VAL; }},
      {"log", logarithm},
      {"log2", binary_logarithm},
      {"log_plus_one", logarithm_of_one_plus},
      {"logistic", [](const Tensor& x) { return 1 / (1 + exponential(-x)); }},
      {"round_nearest_afz", round_away_from_zero},
      {"rsqrt", [](const Tensor& x) { return 1 / sqrt(x); }},
      {"sign", sign_of},
      {"tanh", hyperbolic_tangent},
  };
  const auto entry = functions.find(name);
  return entry == functions.end() ? nullptr : entry->second;
}

class ElementaryExpander {
 public:
  std::optional<Tensors> operator()(Graph& graph, Op& op) {
    const std::string_view name = base_name(op);
    if (name == "constant" || name == "broadcast_in_dim") note_origin(op, graph.module());
    if (const UnaryFunction function = find_real_function(name))
      return Tensors{function({graph, op.operands.at(0)})};
    if (name == "power") return expand_power(graph.tensors(op.operands));
    if (name != "reduce_precision") return vectorize_trigonometry(graph, op);
    const Properties properties(graph.module(), op);
    if (properties.integer("exponent_bits") < 1 || properties.integer("mantissa_bits") < 0)
      reject("reduce_precision needs an exponent, and no fewer than 0 bits of mantissa");
    return Tensors{reduce_precision({graph, op.operands.at(0)}, properties.integer("exponent_bits"),
                                    properties.integer("mantissa_bits"))};
  }

 private:
  /// Follows scalar constants, so that a known exponent is seen.
  void note_origin(const Op& op, const Module& module) {
    if (op.is("constant_v1")) {
      if (shape_of(module, op.results.at(0)) == Shape())
        constants_[op.results[0]] = property(module, op, "value");
    } else if (const auto entry = constants_.find(op.operands.at(0)); entry != constants_.end()) {
      constants_[op.results.at(0)] = AttributeId{entry->second};
    }
  }

  std::optional<Tensors> expand_power(const Tensors& operands) const {
    const Tensor& x = operands.at(0);
    if (!traits(x.element()).is_inexact()) return Tensors{integer_power(x, operands.at(1))};
    if (const auto constant = constants_.find(operands.at(1).id()); constant != constants_.end()) {
      const double exponent =
          cast(tensor_value(x.graph().module(), constant->second), ElementType::float64)
              .values<double>()[0];
      if (exponent == 2) return Tensors{x * x};
      if (exponent == 3) return Tensors{x * x * x};
      if (exponent == -1) return Tensors{1 / x};
      if (std::abs(exponent) == 1.5 || std::abs(exponent) == 2.5)
        return Tensors{half_power(x, exponent)};
    }
    if (is_float64(x) || element_count(x.shape()) < fewest_vectorized_powers) return std::nullopt;
    return Tensors{float32_power(x, operands[1])};
  }

  std::unordered_map<ValueId, AttributeId> constants_;
};

}  // namespace

void expand_elementary_functions(Module& module) { rewrite_ops(module, ElementaryExpander()); }

}  // namespace pjrun::bytecode
