#pragma once

#include "stablehlo/bytecode/module.h"
#include "stablehlo/call_layout.h"

namespace pjrun::bytecode {

/// Gives a module whose `main` takes and returns plain arrays a new one, with the layout's blocks.
/// Each fed-back parameter is aliased with its output.
void pack_main(Module& module, const CallLayout& layout);

}  // namespace pjrun::bytecode
