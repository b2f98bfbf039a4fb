#pragma once

#include "pjrun/array.h"
#include "stablehlo/bytecode/module.h"

namespace pjrun::bytecode {

/// The shape of one result of an op that takes no shape as a value. Its operands' are fixed.
Shape infer_shape(const Module& module, const Op& op, std::size_t result);

}  // namespace pjrun::bytecode
