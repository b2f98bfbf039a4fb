#pragma once

#include "program/rewrite/graph.h"

namespace pjrun::bytecode {

/// Does a long sum, maximum or minimum in stages that LLVM vectorises. They also keep a sum's
/// rounding error small. XLA has a pass for that, whose code is scalar.
std::optional<Tensors> reduce_in_stages(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
