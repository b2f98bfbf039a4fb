#pragma once

#include "program/rewrite/graph.h"

namespace pjrun::bytecode {

/// Combines a small window's places as strided slices. XLA goes through the window for each result,
/// which is not vectorised.
std::optional<Tensors> pool_by_slices(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
