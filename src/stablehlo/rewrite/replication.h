#pragma once

#include "stablehlo/rewrite/graph.h"

namespace pjrun::bytecode {

/// Has every device compute the whole of an op that the CPU plugin shards wrongly: a pad with gaps,
/// or the gradient of pooling.
std::optional<Tensors> replicate_if_unsound(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
