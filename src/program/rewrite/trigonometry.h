#pragma once

#include "program/rewrite/graph.h"

namespace pjrun::bytecode {

/// Computes the sines, cosines and atan2 of float32 arrays in plain float64 arithmetic, which LLVM
/// vectorises. XLA calls the C library for each element. Results are within one rounding step.
std::optional<Tensors> vectorize_trigonometry(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
