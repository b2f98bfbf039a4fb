#pragma once

#include "compiler/expand/complex_numbers.h"

// The inverses of the trigonometric and hyperbolic functions.

namespace pjrun::bytecode {

Tensor asin(const Tensor& x);
Tensor acos(const Tensor& x);
Tensor asinh(const Tensor& x);
Tensor acosh(const Tensor& x);
Tensor atanh(const Tensor& x);

Complex asin(const Complex& z);
Complex acos(const Complex& z);
Complex atan(const Complex& z);
Complex asinh(const Complex& z);
Complex acosh(const Complex& z);
Complex atanh(const Complex& z);

}  // namespace pjrun::bytecode
