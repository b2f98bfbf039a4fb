#pragma once

#include "program/bytecode/module.h"

namespace pjrun::bytecode {

/// Computes the powers 1.5 and 2.5, of either sign, by a square root. XLA calls the C library for
/// each element.
void rewrite_powers(Module& module);

}  // namespace pjrun::bytecode
