#pragma once

#include <functional>

#include "compiler/expand/coefficients.h"
#include "stablehlo/rewrite/tensor_ops.h"

namespace pjrun::bytecode {

/// A scalar of x's element type.
inline Tensor number_like(const Tensor& x, double value) {
  return x.graph().full({{}, x.element()}, value);
}
inline bool is_float64(const Tensor& x) { return x.element() == ElementType::float64; }
inline Tensor is_nan(const Tensor& x) { return compare(Direction::not_equal, x, x); }

/// The magnitude of `size`, which must not be negative, with the sign of x.
Tensor with_sign_of(const Tensor& size, const Tensor& x);
/// True for a negative zero too.
Tensor has_sign_bit(const Tensor& x);
/// NaN stays NaN.
Tensor limited(const Tensor& x, double least, double greatest);

/// The terms go from the constant one up.
Tensor polynomial(const Tensor& x, const std::vector<Term>& terms);
Tensor polynomial(const Tensor& x, const Coefficients& coefficients);
/// The coefficient of x^k is `coefficient(k)`.
Tensor polynomial(const Tensor& x, int degree, const std::function<double(int)>& coefficient);
/// x p(x^2) / q(x^2), given p and q.
Tensor odd_ratio(const Tensor& x, const std::vector<Coefficients>& polynomials);

}  // namespace pjrun::bytecode
