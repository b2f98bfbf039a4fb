#pragma once

#include "stablehlo/rewrite/tensor_ops.h"

// Complex arithmetic on pairs of real tensors.

namespace pjrun::bytecode {

struct Complex {
  Tensor re;
  Tensor im;

  /// A real tensor gets an imaginary part of zero.
  static Complex of(const Tensor& z);
  Complex converted(ElementType part) const { return {convert(re, part), convert(im, part)}; }
  Tensor joined() const;
};

Complex operator*(const Complex& a, const Complex& b);
Complex operator/(const Complex& a, const Complex& b);
Complex where(const Tensor& condition, const Complex& a, const Complex& b);

Tensor magnitude(const Complex& z);
Complex sqrt(const Complex& z);
Complex exp(const Complex& z);
Complex log(const Complex& z);
Complex log1p(const Complex& z);

/// Applies the function to a complex tensor in complex128, which keeps the result of a complex64
/// one accurate.
Tensor in_complex128(const Tensor& z, const std::function<Complex(const Complex&)>& function);

// Of real tensors.
Tensor sinh(const Tensor& x);
Tensor cosh(const Tensor& x);

}  // namespace pjrun::bytecode
