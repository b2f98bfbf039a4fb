#pragma once

#include <optional>

#include "compiler/ir/ir.h"

namespace pjrun::passes {

/// How often the loop's body runs from these initial values, if that is known and the code for all
/// its rounds would be short.
std::optional<int> rounds_to_unroll(const ir::Op& loop, const ir::Values& initial);

}  // namespace pjrun::passes
