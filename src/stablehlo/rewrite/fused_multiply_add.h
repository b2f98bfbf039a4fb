#pragma once

#include "stablehlo/rewrite/graph.h"

namespace pjrun::bytecode {

/// a * b + c with one rounding, from ops that round at each step.
Tensor fused_multiply_add(const Tensor& a, const Tensor& b, const Tensor& c);

}  // namespace pjrun::bytecode
