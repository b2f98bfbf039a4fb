#pragma once

#include "plan/target.h"
#include "stablehlo/bytecode/module.h"

namespace pjrun::bytecode {

/// Rewrites StableHLO's and CHLO's richer ops into the few that the importer knows. Afterwards
/// there is no arithmetic on complex numbers, beyond sums and products of matrices, and none on a
/// type that is narrower than the processor's.
void expand_for_compiler(Module& module, const CpuTarget& target);

}  // namespace pjrun::bytecode
