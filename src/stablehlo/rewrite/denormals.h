#pragma once

#include "stablehlo/rewrite/graph.h"

namespace pjrun::bytecode {

/// Makes atan2's denormal operands zeros. The CPU plugin calls the C library for it, whose own
/// tests on the bits disagree with arithmetic that flushes denormals.
std::optional<Tensors> flush_before_atan2(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
