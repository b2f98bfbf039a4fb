#pragma once

#include "program/bytecode/module.h"

namespace pjrun::bytecode {

/// Keeps XLA from fusing what would leave one of its loops unvectorised, inside one function.
void limit_fusion(Module& module);

}  // namespace pjrun::bytecode
