#pragma once

#include "stablehlo/rewrite/graph.h"

namespace pjrun::bytecode {

/// x is fraction * 2^exponent, with the fraction within a factor of sqrt(2) of 1.
struct SplitFloat {
  Tensor exponent;
  Tensor fraction;
};
/// For positive and normal float32 or float64 values.
SplitFloat split_exponent(const Tensor& x);

}  // namespace pjrun::bytecode
