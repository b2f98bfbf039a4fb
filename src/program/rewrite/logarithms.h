#pragma once

#include "program/rewrite/graph.h"

namespace pjrun::bytecode {

/// Computes arrays of log1p, and of float64 logarithms, in arithmetic that LLVM vectorises. XLA
/// calls the C library for each element. Results are within two rounding steps.
std::optional<Tensors> vectorize_logarithms(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
