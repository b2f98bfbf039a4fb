#pragma once

#include "runtime/compiler.h"

namespace pjrun {

/// Takes the direct engine's plan from the cache, or has the worker compile it.
Code compile_direct(const CompileRequest& request);

}  // namespace pjrun
