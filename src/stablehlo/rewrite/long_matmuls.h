#pragma once

#include "stablehlo/rewrite/matmul_operands.h"

// XLA adds the terms of a narrow product in one chain, whose error grows with its length.

namespace pjrun::bytecode {

/// Makes such a product, if it is long, a multiply and a sum. Sums are done in stages.
std::optional<Tensors> sum_narrow_matmul(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
