#pragma once

#include "program/rewrite/graph.h"

namespace pjrun::bytecode {

/// Computes arrays of sines, cosines, atan2 and acos in plain float64 arithmetic, which LLVM
/// vectorises. XLA calls the C library for each element.
std::optional<Tensors> vectorize_trigonometry(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
