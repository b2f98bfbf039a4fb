#pragma once

#include "stablehlo/rewrite/graph.h"

namespace pjrun::bytecode {

/// The same product or convolution, with its right operand first brought into the type and the
/// order that pjrun's kernel reads fastest. Nothing for any other op.
std::optional<Tensors> with_right_operand_laid_out(Graph& graph, const Op& op);

}  // namespace pjrun::bytecode
