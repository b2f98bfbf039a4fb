#pragma once

#include "stablehlo/rewrite/graph.h"

namespace pjrun::bytecode {

/// Computes arrays of sines, cosines and atan2 in plain float64 arithmetic, which runs on vectors.
std::optional<Tensors> vectorize_trigonometry(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
