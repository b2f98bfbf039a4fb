#pragma once

#include "program/rewrite/graph.h"

// Both are computed in float64, whatever the type of x.

namespace pjrun::bytecode {

Tensor log_gamma(const Tensor& x);
Tensor digamma(const Tensor& x);

}  // namespace pjrun::bytecode
