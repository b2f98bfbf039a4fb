#pragma once

#include "program/rewrite/product_operands.h"

namespace pjrun::bytecode {

/// For a product whose operands can stay in registers, and else nothing.
std::optional<Tensor> multiply_tiny(const Grouped& a, const Grouped& b);

}  // namespace pjrun::bytecode
