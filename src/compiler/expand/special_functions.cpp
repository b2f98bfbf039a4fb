#include "compiler/expand/special_functions.h"

#include <cmath>
#include <ranges>
#include <unordered_map>

#include "array/element_traits.h"
#include "compiler/expand/inverse_functions.h"
#include "compiler/expand/polynomials.h"
#include "stablehlo/rewrite/chlo.h"
#include "stablehlo/rewrite/gamma_functions.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

template <class Function>
Tensor in_float64(const Tensor& x, const Function& function) {
  return convert(function(convert(x, ElementType::float64)), x.element());
}

/// For a number that is not negative.
Tensor erfc_of_size(const Tensor& size) {
  const Tensor x = limited(size, 0, is_float64(size) ? 28 : 10.25);
  const Tensor square = x * x;
  // The exponential would magnify the rounding of the square.
  const Tensor lost = x.graph().value("fma_v1", {x, x, -square}, x.type());
  return polynomial((x - 4) / (x + 4), is_float64(x) ? erfc_float64 : erfc_float32) / (1 + 2 * x) *
         (1 - lost) * unary("exponential_v1", -square);
}

Tensor small_erf(const Tensor& x) { return x * polynomial(x * x, erf_float64); }

Tensor error_function(const Tensor& x) {
  if (!is_float64(x)) return limited(odd_ratio(limited(x, -4, 4), erf_float32), -1, 1);
  return where(abs(x) < 1, small_erf(x), with_sign_of(1 - erfc_of_size(abs(x)), x));
}

Tensor complementary_error_function(const Tensor& x) {
  const Tensor tail = erfc_of_size(abs(x));
  const Tensor value = where(x < 0, 2 - tail, tail);
  return is_float64(x) ? where(abs(x) < 0.5, 1 - small_erf(x), value)
                       : where(equal(x, 0), 1, value);
}

/// Giles's method: a polynomial in a logarithm, with other coefficients in the tails.
Tensor inverse_error_function(const Tensor& x) {
  // JAX uses the coefficients that Giles published, so with them its normal samples are nearly ours
  // to the bit.
  static const std::vector<Coefficients> published_for_float32 = {
      {1.50140941, 0.246640727, -0.00417768164, -0.00125372503, 0.00021858087, -4.39150654e-06,
       -3.5233877e-06, 3.43273939e-07, 2.81022636e-08},
      {2.83297682, 1.00167406, 0.00943887047, -0.0076224613, 0.00573950773, -0.00367342844,
       0.00134934322, 0.000100950558, -0.000200214257}};
  struct Tail {
    double start;
    /// Of the square root.
    double middle;
  };
  const std::vector<Coefficients>& tables = is_float64(x) ? erf_inv_float64 : published_for_float32;
  const std::vector<Tail> tails =
      is_float64(x) ? std::vector<Tail>{{6.25, 3.25}, {16, 5.125}} : std::vector<Tail>{{5, 3}};
  const Tensor w = -unary("log_plus_one_v1", -x * x);
  const Tensor root = sqrt(w);
  Tensor argument = w - tails[0].start / 2;
  std::vector<Term> terms;
  for (const double coefficient : tables[0]) terms.emplace_back(number_like(x, coefficient));
  for (const auto& [tail, table] : std::views::zip(tails, tables | std::views::drop(1))) {
    const Tensor is_past = w >= tail.start;
    argument = where(is_past, root - tail.middle, argument);
    for (auto&& [term, coefficient] : std::views::zip(terms, table))
      term = where(is_past, coefficient, term);
  }
  return x * where(equal(abs(x), 1), HUGE_VAL, polynomial(argument, terms));
}

Tensor bessel_i1e(const Tensor& x) {
  return in_float64(x, [](const Tensor& y) {
    const Tensor size = limited(abs(y), 0, 0x1p1000);
    const Tensor value = polynomial((size - 8) / (size + 8), bessel_i1e_float64) *
                         (size / (1 + size)) / sqrt(1 + size);
    return with_sign_of(where(equal(abs(y), HUGE_VAL), 0, value), y);
  });
}

/// It works on the bits, so it takes every float type with a sign and an infinity.
Tensor next_after(const Tensor& x, const Tensor& toward) {
  const std::size_t bytes = byte_size(x.element());
  using enum ElementType;
  const ElementType integer = bytes == 1 ? int8 : bytes == 2 ? int16 : bytes == 4 ? int32 : int64;
  const double sign = -std::ldexp(1.0, 8 * static_cast<int>(bytes) - 1);
  const Tensor from = bitcast(x, integer);
  const Tensor to = bitcast(toward, integer);
  const auto size_of = [&](const Tensor& bits) { return bits ^ (bits & sign); };
  const Tensor shrinks = (size_of(from) > size_of(to)) | ((from ^ to) < 0);
  const Tensor next =
      where(equal(size_of(from), 0), where(equal(size_of(to), 0), to, (to & sign) | 1),
            where(equal(from, to), to, where(shrinks, from - 1, from + 1)));
  return where(is_nan(x), x, where(is_nan(toward), toward, bitcast(next, x.element())));
}

struct SpecialFunction {
  Tensor (*real)(const Tensor&) = nullptr;
  Complex (*complex)(const Complex&) = nullptr;
};

const SpecialFunction* find_special_function(std::string_view name) {
  static const std::unordered_map<std::string_view, SpecialFunction> functions = {
      {"acos", {acos, acos}},
      {"acosh", {acosh, acosh}},
      {"asin", {asin, asin}},
      {"asinh", {asinh, asinh}},
      {"atan", {[](const Tensor& x) { return binary("atan2_v1", x, 1); }, atan}},
      {"atanh", {atanh, atanh}},
      {"bessel_i1e", {bessel_i1e}},
      {"conj",
       {[](const Tensor& x) { return x; }, [](const Complex& z) { return Complex{z.re, -z.im}; }}},
      {"cosh",
       {cosh,
        [](const Complex& z) {
          return Complex{cosh(z.re) * unary("cosine_v1", z.im),
                         sinh(z.re) * unary("sine_v1", z.im)};
        }}},
      {"digamma", {digamma}},
      {"erf", {error_function}},
      {"erf_inv", {inverse_error_function}},
      {"erfc", {complementary_error_function}},
      {"lgamma", {log_gamma}},
      {"sinh",
       {sinh,
        [](const Complex& z) {
          return Complex{sinh(z.re) * unary("cosine_v1", z.im),
                         cosh(z.re) * unary("sine_v1", z.im)};
        }}},
      {"square",
       {[](const Tensor& x) { return x * x; },
        [](const Complex& z) { return Complex{(z.re - z.im) * (z.re + z.im), 2 * z.re * z.im}; }}},
  };
  const auto entry = functions.find(name);
  return entry == functions.end() ? nullptr : &entry->second;
}

std::optional<Tensor> expand_special(std::string_view name, const Tensors& operands) {
  const Tensor& x = operands[0];
  const ElementTraits& element = traits(x.element());
  const auto widened = [&](const Tensor& y) {
    return element.is_inexact() && element.bits < 32 ? convert(y, ElementType::float32) : y;
  };
  if (name == "tan") return unary("tan_v1", x);
  if (name == "is_inf") return equal(abs(widened(x)), HUGE_VAL);
  if (name == "is_pos_inf" || name == "is_neg_inf")
    return equal(widened(x), name == "is_pos_inf" ? HUGE_VAL : -HUGE_VAL);
  if (name == "next_after") return next_after(x, operands.at(1));
  if (name == "zeta") return hurwitz_zeta(x, operands.at(1));
  if (name == "polygamma") return polygamma(x, operands.at(1));
  const SpecialFunction* function = find_special_function(name);
  if (function == nullptr)
    return expand_chlo(name, operands, x.graph().module().values[x.id()].type);
  if (element.kind != ElementKind::complex)
    return convert(function->real(widened(x)), element.type);
  return function->complex == nullptr ? std::nullopt
                                      : std::optional(in_complex128(x, function->complex));
}

/// An export has some of the functions as composites, and an older one as custom calls. The real
/// ones get the same code as they do in text.
std::string_view function_named_by(const Module& module, const Op& op) {
  const bool is_composite = base_name(op) == "composite";
  const std::string_view name =
      is_composite ? Properties(module, op).text("name") : call_target(module, op);
  if (op.operands.size() != 1 || op.results.size() != 1 ||
      !name.starts_with(is_composite ? "chlo." : "mhlo."))
    return {};
  const std::optional<TensorType> type = tensor_type(module, module.values[op.operands[0]].type);
  return type && (!is_composite || traits(type->element).kind == ElementKind::real)
             ? name.substr(name.find('.') + 1)
             : "";
}

Tensors as_results(const Tensor& result) { return {result}; }

}  // namespace

void expand_special_functions(Module& module) {
  // CHLO's ops have MLIR's own tensor types, with a cast on each side.
  std::unordered_map<ValueId, ValueId> before_cast;
  rewrite_ops(module, [&](Graph& graph, const Op& op) -> std::optional<Tensors> {
    if (op.dialect == "builtin" && op.operands.size() == 1 && op.results.size() == 1) {
      if (module.values[op.operands[0]].type == module.values[op.results[0]].type)
        return graph.tensors(op.operands);
      before_cast.emplace(op.results[0], op.operands[0]);
    }
    if (const std::string_view name = function_named_by(module, op); !name.empty())
      return expand_special(name, graph.tensors(op.operands)).transform(as_results);
    const auto is_cast = [&](ValueId value) { return before_cast.contains(value); };
    if (op.dialect != "chlo" || op.results.size() != 1 || op.operands.empty() ||
        !std::ranges::all_of(op.operands, is_cast))
      return std::nullopt;
    Tensors operands;
    for (const ValueId operand : op.operands) operands.emplace_back(graph, before_cast.at(operand));
    return expand_special(op.name, operands).transform(as_results);
  });
}

}  // namespace pjrun::bytecode
