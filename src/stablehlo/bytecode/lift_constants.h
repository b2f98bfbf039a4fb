#pragma once

#include "stablehlo/bytecode/module.h"
#include "stablehlo/entry_point.h"

namespace pjrun::bytecode {

/// Makes parameters of the constants of `least_bytes` or more at the top of `main`, or of the
/// function that JAX has it call.
std::vector<LiftedConstant> lift_constants(Module& module, std::size_t least_bytes);

}  // namespace pjrun::bytecode
