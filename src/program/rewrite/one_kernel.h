#pragma once

#include <vector>

#include "program/bytecode/module.h"
#include "program/call_site.h"

namespace pjrun::bytecode {

/// Applies each rewrite that lets XLA emit the program as one function, or makes that faster.
std::vector<CallSite> prepare_for_one_kernel(Module& module);

}  // namespace pjrun::bytecode
