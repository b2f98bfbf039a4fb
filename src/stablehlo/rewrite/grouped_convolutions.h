#pragma once

#include "stablehlo/rewrite/graph.h"

namespace pjrun::bytecode {

/// Gives a grouped convolution the one form that the CPU plugin shards rightly: with its batch and
/// feature axes first, and a window that slides.
std::optional<Tensors> order_grouped_convolution(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
