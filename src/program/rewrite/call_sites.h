#pragma once

#include <vector>

#include "program/bytecode/module.h"
#include "program/call_site.h"

namespace pjrun::bytecode {

/// Turns each custom call that needs a handler into a call of `call_site_symbol`.
std::vector<CallSite> extract_call_sites(Module& module);

}  // namespace pjrun::bytecode
