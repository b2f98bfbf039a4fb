#pragma once

#include "program/bytecode/module.h"

namespace pjrun::bytecode {

/// Has `transpose_target` do the large transposes that must be carried out. XLA's code goes down
/// the columns, one element at a time.
void rewrite_transposes(Module& module);

}  // namespace pjrun::bytecode
