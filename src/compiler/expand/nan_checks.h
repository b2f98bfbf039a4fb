#pragma once

#include "stablehlo/bytecode/module.h"

namespace pjrun::bytecode {

/// Has a run fail at the first op that makes a NaN from operands that have none.
void insert_nan_checks(Module& module);

}  // namespace pjrun::bytecode
