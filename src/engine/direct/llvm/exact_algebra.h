#pragma once

#include "pjrt/plugin.h"

namespace pjrun::llvm {

/// The pinned plugin simplifies log(exp(x)), (x + 1e8) - 1e8 and the like as if floats were real
/// numbers, which JAX no longer does. This stops that, in the process's copy of the plugin.
void keep_algebra_exact(const pjrt::Plugin& plugin);

}  // namespace pjrun::llvm
