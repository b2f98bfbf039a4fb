#pragma once

#include <vector>

#include "program/bytecode/module.h"
#include "program/call_site.h"
#include "program/wrapper.h"

namespace pjrun::bytecode {

/// Applies the rewrites that the options call for: those that let XLA emit the program as one
/// function, and those that make it faster. Returns the custom calls of that one function.
std::vector<CallSite> rewrite_for_cpu(Module& module, const WrapOptions& options);

}  // namespace pjrun::bytecode
