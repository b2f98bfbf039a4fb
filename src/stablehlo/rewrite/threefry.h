#pragma once

#include "stablehlo/rewrite/graph.h"

namespace pjrun::bytecode {

/// Threefry-2x32 with 20 rounds, JAX's default generator. It takes the two words of the key and the
/// two of the counter, all uint32 of one shape, and gives two words.
Tensors threefry(const Tensors& words);

}  // namespace pjrun::bytecode
