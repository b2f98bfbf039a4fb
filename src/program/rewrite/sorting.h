#pragma once

#include <optional>

#include "program/rewrite/graph.h"

namespace pjrun::bytecode {

/// Replaces a sort or a top-k, for which a kernel would need XLA's run-time library, with loops.
std::optional<Tensors> inline_sorting(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
