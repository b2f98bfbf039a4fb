#pragma once

#include "stablehlo/bytecode/module.h"

namespace pjrun::bytecode {

/// Does a long argmax or argmin as two plain reductions, which run on vectors: one for the value,
/// and one for its first index.
void rewrite_argmax(Module& module);

}  // namespace pjrun::bytecode
