#pragma once

#include "stablehlo/rewrite/graph.h"

// All are computed in float64, whatever the type of x.

namespace pjrun::bytecode {

Tensor log_gamma(const Tensor& x);
Tensor digamma(const Tensor& x);
/// The sum of (q + k)^-s over k from 0.
Tensor hurwitz_zeta(const Tensor& s, const Tensor& q);
/// The derivative of `digamma` of that order.
Tensor polygamma(const Tensor& order, const Tensor& x);

}  // namespace pjrun::bytecode
