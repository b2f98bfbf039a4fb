#pragma once

#include "stablehlo/rewrite/graph.h"

// XLA has no code for these forms. It leaves them to its simplifier, which is switched off.

namespace pjrun::bytecode {

/// Makes negative padding a slice.
std::optional<Tensors> crop_by_slicing(Graph& graph, Op& op);

/// Drops a bitcast to the type that the value already has.
std::optional<Tensors> drop_idle_bitcast(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
