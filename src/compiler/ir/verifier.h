#pragma once

#include <span>

#include "compiler/ir/ir.h"

namespace pjrun::ir {

/// Throws unless the op fits its operands and would give these results. Machine code relies on
/// this to stay inside its buffers.
void verify_op(const Op& op, std::span<const Type> results);

}  // namespace pjrun::ir
