#pragma once

#include "stablehlo/rewrite/graph.h"

namespace pjrun::bytecode {

/// Expands the ops that JAX seldom or never writes for the CPU: batch normalization, and
/// StableHLO's own Cholesky and triangular solve.
std::optional<Tensors> expand_rare_op(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
