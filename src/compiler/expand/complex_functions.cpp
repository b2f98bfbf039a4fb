#include "compiler/expand/complex_functions.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <unordered_map>

#include "array/element_traits.h"
#include "compiler/expand/complex_numbers.h"
#include "compiler/expand/polynomials.h"
#include "support/code_table.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

Complex constant_like(const Complex& z, double value) {
  return Complex::of(z.re.graph().full(z.re.type(), value));
}
Complex times(const Complex& z, double factor) { return {z.re * factor, z.im * factor}; }

/// A factor of zero keeps the product zero, even beside an infinity.
Tensor product_or_zero(const Tensor& factor, const Tensor& other) {
  return where(equal(factor, 0), factor, factor * other);
}

Complex complex_sine(const Complex& z) {
  return {product_or_zero(unary("sine_v1", z.re), cosh(z.im)),
          unary("cosine_v1", z.re) * sinh(z.im)};
}

Complex complex_cosine(const Complex& z) {
  return {unary("cosine_v1", z.re) * cosh(z.im),
          -product_or_zero(unary("sine_v1", z.re), sinh(z.im))};
}

/// Kahan's form, which has no difference of near numbers.
Complex complex_tanh(const Complex& z) {
  const Tensor tangent = unary("tan_v1", z.im);
  const Tensor secant_squared = 1 + tangent * tangent;
  // Past this the result is 1 or -1, to the last place.
  const Tensor s = sinh(limited(z.re, -300, 300));
  const Tensor scale = 1 + secant_squared * s * s;
  return {secant_squared * sqrt(1 + s * s) * s / scale,
          where(abs(z.re) > 300, tangent * 0, tangent / scale)};
}

Complex complex_tan(const Complex& z) {
  const Complex turned = complex_tanh({z.im, z.re});
  return {turned.im, turned.re};
}

Complex complex_expm1(const Complex& z) {
  const Tensor half_sine = unary("sine_v1", 0.5 * z.im);
  return {unary("exponential_minus_one_v1", z.re) * unary("cosine_v1", z.im) -
              2 * half_sine * half_sine,
          exp(z).im};
}

Complex complex_sign(const Complex& z) {
  const Tensor size = magnitude(z);
  return where(equal(size, 0), z, {z.re / size, z.im / size});
}

Complex complex_power(const Complex& base, const Complex& exponent) {
  const auto is_real_number = [](const Complex& z, double value) {
    return equal(z.re, value) & equal(z.im, 0);
  };
  const Tensor vanishes = is_real_number(base, 0) & (exponent.re > 0) & equal(exponent.im, 0);
  return where(is_real_number(exponent, 0) | is_real_number(base, 1), constant_like(base, 1),
               where(vanishes, constant_like(base, 0), exp(exponent * log(base))));
}

Complex complex_atan2(const Complex& y, const Complex& x) {
  const Complex xx = x * x;
  const Complex yy = y * y;
  const Complex angle =
      log(Complex{x.re - y.im, x.im + y.re} / sqrt(Complex{xx.re + yy.re, xx.im + yy.im}));
  return {angle.im, -angle.re};
}

using ComplexFunction = Complex (*)(const Complex&);

ComplexFunction find_complex_function(std::string_view name) {
  using std::numbers::ln2;
  static const std::unordered_map<std::string_view, ComplexFunction> functions = {
      {"cbrt", [](const Complex& z) { return complex_power(z, constant_like(z, 1.0 / 3)); }},
      {"cosine", complex_cosine},
      {"exp2", [](const Complex& z) { return exp(times(z, ln2)); }},
      {"exponential", exp},
      {"exponential_minus_one", complex_expm1},
      {"log", log},
      {"log2", [](const Complex& z) { return times(log(z), 1 / ln2); }},
      {"log_plus_one", log1p},
      {"logistic",
       [](const Complex& z) {
         const Complex falling = exp(times(z, -1));
         return constant_like(z, 1) / Complex{falling.re + 1, falling.im};
       }},
      {"rsqrt", [](const Complex& z) { return constant_like(z, 1) / sqrt(z); }},
      {"sign", complex_sign},
      {"sine", complex_sine},
      {"sqrt", sqrt},
      {"tan", complex_tan},
      {"tanh", complex_tanh},
  };
  const auto entry = functions.find(name);
  return entry == functions.end() ? nullptr : entry->second;
}

/// By the real parts, and then by the imaginary ones.
Tensor compare_complex(Direction direction, const Complex& a, const Complex& b) {
  const Tensor by_real = compare(direction, a.re, b.re);
  const Tensor by_imaginary = compare(direction, a.im, b.im);
  return where(equal(a.re, b.re), by_imaginary, by_real);
}

Complex extreme(bool is_maximum, const Complex& a, const Complex& b) {
  return where(compare_complex(is_maximum ? Direction::greater_equal : Direction::less_equal, a, b),
               a, b);
}

std::optional<Tensor> expand_binary(std::string_view name, const Op& op, const Tensors& operands) {
  const Complex a = Complex::of(operands[0]);
  const Complex b = Complex::of(operands[1]);
  if (name == "compare")
    return compare_complex(comparison_of(a.re.graph().module(), op).direction, a, b);
  if (name == "multiply") return (a * b).joined();
  if (name == "divide") return (a / b).joined();
  if (name == "maximum" || name == "minimum") return extreme(name == "maximum", a, b).joined();
  return in_complex128(operands[0], [&](const Complex& z) {
    return (name == "power" ? complex_power : complex_atan2)(z, b.converted(ElementType::float64));
  });
}

Tensor convert_complex(const Tensor& x, ElementType element) {
  const std::optional<ElementType> part = second_for(complex_parts, element);
  if (part)
    return Complex::of(second_for(complex_parts, x.element()) ? x : convert(x, *part))
        .converted(*part)
        .joined();
  return convert(real(x), element);
}

bool is_complex(const Module& module, ValueId value) {
  const std::optional<TensorType> type = tensor_type(module, module.values[value].type);
  return type && traits(type->element).kind == ElementKind::complex;
}

std::optional<Tensor> expand_complex(Graph& graph, const Op& op) {
  const std::string_view name = base_name(op);
  const Tensor result(graph, op.results[0]);
  const Tensors x = graph.tensors(op.operands);
  if (name == "iota") {
    const auto axis =
        static_cast<std::size_t>(Properties(graph.module(), op).integer("iota_dimension"));
    return convert_complex(graph.iota(result.shape(), axis), result.element());
  }
  if (name == "convert") return convert_complex(x.at(0), result.element());
  if (name == "abs") return magnitude(Complex::of(x.at(0)));
  if (name == "clamp") {
    const auto spread = [&](const Tensor& bound) {
      return Complex::of(broadcast(bound, result.shape()));
    };
    return extreme(false, extreme(true, Complex::of(x.at(1)), spread(x[0])), spread(x.at(2)))
        .joined();
  }
  if (const ComplexFunction function = find_complex_function(name))
    return in_complex128(x.at(0), function);
  if (x.size() == 2 && is_listed("atan2 compare divide maximum minimum multiply power", name))
    return expand_binary(name, op, x);
  return std::nullopt;
}

}  // namespace

std::optional<Tensors> expand_complex_function(Graph& graph, Op& op) {
  const Module& module = graph.module();
  if (op.results.size() != 1 || op.dialect != "vhlo" || !op.regions.empty() ||
      !(is_complex(module, op.results[0]) ||
        (!op.operands.empty() && is_complex(module, op.operands[0]))))
    return std::nullopt;
  return expand_complex(graph, op).transform([](const Tensor& result) { return Tensors{result}; });
}

}  // namespace pjrun::bytecode
