#pragma once

#include "program/rewrite/graph.h"

namespace pjrun::bytecode {

/// Makes a long sum several short ones, which keeps its rounding error small. XLA has a pass for
/// that too, whose code is not vectorised.
std::optional<Tensors> split_long_sum(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
