#include "compiler/expand/polynomials.h"

#include <cmath>
#include <ranges>

namespace pjrun::bytecode {
namespace {

// From here on, the higher terms are summed in two chains that run side by side.
constexpr std::size_t fewest_terms_for_two_chains = 7;

Tensor bits_of(const Tensor& x) {
  return bitcast(x, is_float64(x) ? ElementType::int64 : ElementType::int32);
}

template <class Terms>
Tensor horner(const Tensor& x, const Terms& highest_first) {
  std::optional<Term> sum;
  for (const Term& term : highest_first) sum = sum ? Term(x * *sum + term) : term;
  return std::get<Tensor>(sum.value().value);
}

}  // namespace

Tensor has_sign_bit(const Tensor& x) { return bits_of(x) < 0; }

Tensor with_sign_of(const Tensor& size, const Tensor& x) {
  return bitcast(bits_of(size) | (bits_of(x) & -std::ldexp(1.0, is_float64(x) ? 63 : 31)),
                 x.element());
}

Tensor limited(const Tensor& x, double least, double greatest) {
  const Tensor below = where(x > greatest, greatest, x);
  return where(below < least, least, below);
}

Tensor polynomial(const Tensor& x, const std::vector<Term>& terms) {
  const auto highest_first = terms | std::views::reverse;
  if (terms.size() < fewest_terms_for_two_chains) return horner(x, highest_first);
  // The two lowest terms come last, since they decide the rounding.
  const Tensor square = x * x;
  const auto chain = [&](std::size_t first) {
    return horner(square,
                  terms | std::views::drop(first) | std::views::stride(2) | std::views::reverse);
  };
  const Tensor even = chain(2);
  return x * (x * (x * chain(3) + even) + terms[1]) + terms[0];
}

Tensor polynomial(const Tensor& x, const Coefficients& coefficients) {
  return polynomial(x, std::vector<Term>(coefficients.begin(), coefficients.end()));
}

Tensor polynomial(const Tensor& x, int degree, const std::function<double(int)>& coefficient) {
  return polynomial(x, std::views::iota(0, degree + 1) | std::views::transform(coefficient) |
                           std::ranges::to<Coefficients>());
}

Tensor odd_ratio(const Tensor& x, const std::vector<Coefficients>& polynomials) {
  const Tensor square = x * x;
  const Tensor above = x * polynomial(square, polynomials.at(0));
  return above / polynomial(square, polynomials.at(1));
}

}  // namespace pjrun::bytecode
