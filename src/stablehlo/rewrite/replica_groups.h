#pragma once

#include "stablehlo/bytecode/module.h"

namespace pjrun::bytecode {

/// Replaces each replica group given by mesh axes with the table of device ids that it means.
void expand_mesh_replica_groups(Module& module);

}  // namespace pjrun::bytecode
