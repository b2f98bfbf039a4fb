#pragma once

#include "compiler/ir/ir.h"
#include "plan/target.h"

namespace pjrun::passes {

/// The values that only widen an op's operands from int8 or bfloat16, if it is a matmul whose
/// kernel does that better by itself.
ir::Values widenings_left_to_kernel(const ir::Op& op, const CpuTarget& target);

}  // namespace pjrun::passes
