#pragma once

#include "compiler/ir/ir.h"
#include "plan/runtime_calls.h"
#include "plan/target.h"

namespace pjrun::passes {

/// How the library's kernel would multiply operands that are stored in these types.
std::optional<MatmulFormat> matmul_format_for(ElementType a, ElementType b, std::int64_t terms,
                                              const CpuTarget& target);

/// The values that only widen an op's operands from int8 or bfloat16, if it is a matmul whose
/// kernel does that better by itself.
ir::Values widenings_left_to_kernel(const ir::Op& op, const CpuTarget& target);

}  // namespace pjrun::passes
