#pragma once

#include "stablehlo/rewrite/graph.h"

// Floats of under 32 bits and integers of under 8 are only ever stored. They are widened for each
// op.

namespace pjrun::bytecode {

/// Has each op on such a type work on a wider one. It also gives the operands of a matmul or a
/// convolution one type.
void widen_narrow_arithmetic(Module& module);

/// Turns a conversion to or from such a type into arithmetic on its bits. Those between float16 and
/// float32 stay, since processors have instructions for them.
/// With `keeps_float16`, those between it and float32 are left to the processor.
std::optional<Tensors> expand_narrow_conversion(Graph& graph, Op& op, bool keeps_float16);

}  // namespace pjrun::bytecode
