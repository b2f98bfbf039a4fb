#pragma once

#include "stablehlo/rewrite/graph.h"

namespace pjrun::bytecode {

/// Makes a long product of complex matrices four of real ones, whose sums can be done in stages.
std::optional<Tensors> split_complex_matmul(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
