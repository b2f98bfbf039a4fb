#pragma once

#include "stablehlo/rewrite/graph.h"

namespace pjrun::bytecode {

/// Makes the denormal operands of atan2 and power zeros. The CPU plugin calls the C library for
/// them, whose own tests on the bits disagree with arithmetic that flushes denormals.
std::optional<Tensors> flush_before_library_call(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
