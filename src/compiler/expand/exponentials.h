#pragma once

#include "stablehlo/rewrite/graph.h"

// In arithmetic that runs on vectors, for float32 and float64.

namespace pjrun::bytecode {

Tensor exponential(const Tensor& x);
/// Exact for a whole number.
Tensor power_of_two(const Tensor& x);
Tensor exponential_minus_one(const Tensor& x);
Tensor hyperbolic_tangent(const Tensor& x);

Tensor logarithm(const Tensor& x);
/// Exact for a power of two.
Tensor binary_logarithm(const Tensor& x);
Tensor logarithm_of_one_plus(const Tensor& x);

}  // namespace pjrun::bytecode
