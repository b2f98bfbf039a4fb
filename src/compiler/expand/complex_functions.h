#pragma once

#include "stablehlo/rewrite/graph.h"

namespace pjrun::bytecode {

/// Turns an elementwise op on complex numbers into ops on their parts.
std::optional<Tensors> expand_complex_function(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
