#pragma once

#include "stablehlo/bytecode/module.h"

namespace pjrun::bytecode {

/// Replaces the ops that StableHLO has superseded, which no rewrite would recognise. False if the
/// module has none.
bool upgrade(Module& module);

}  // namespace pjrun::bytecode
