#pragma once

#include "stablehlo/bytecode/module.h"

namespace pjrun::bytecode {

/// Turns the functions of float32, float64 and integers that are no instruction into arithmetic.
/// Only the trigonometry and powers of tiny arrays are left for the C library.
void expand_elementary_functions(Module& module);

}  // namespace pjrun::bytecode
