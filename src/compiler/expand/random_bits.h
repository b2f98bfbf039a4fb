#pragma once

#include "stablehlo/rewrite/graph.h"

namespace pjrun::bytecode {

/// Expands `rng_bit_generator`, with the very bits that XLA gives, and `rng`.
std::optional<Tensors> expand_random_bits(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
