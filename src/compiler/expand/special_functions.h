#pragma once

#include "stablehlo/bytecode/module.h"

namespace pjrun::bytecode {

/// Expands CHLO's elementwise ops. Text has them, where an export has their expansions.
void expand_special_functions(Module& module);

}  // namespace pjrun::bytecode
