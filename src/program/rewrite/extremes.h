#pragma once

#include "program/bytecode/module.h"

namespace pjrun::bytecode {

/// Rewrites the minimum and maximum of two computed floats for x86-64, where LLVM's care for NaN
/// and signed zeros takes three times as long.
void rewrite_extremes(Module& module);

}  // namespace pjrun::bytecode
