#pragma once

#include "stablehlo/bytecode/module.h"

namespace pjrun::bytecode {

/// Applies the rewrites that the CPU plugins need in order to give right results.
void rewrite_for_cpu_plugin(Module& module, bool is_sharded);

}  // namespace pjrun::bytecode
