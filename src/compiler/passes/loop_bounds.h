#pragma once

#include "compiler/ir/ir.h"

namespace pjrun::passes {

/// The first loop that cannot be shown to stop within a number of rounds that no input can raise.
/// Null if there is none. The function must have no maps yet.
const ir::Op* find_unbounded_loop(const ir::Function& function);

}  // namespace pjrun::passes
