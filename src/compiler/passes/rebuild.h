#pragma once

#include <functional>

#include "compiler/ir/builder.h"

namespace pjrun::passes {

/// Offered an op without regions, whose operands are already the new function's. It gives what
/// stands for the op's results, or nothing to keep the op.
using Rule = std::function<std::optional<ir::Values>(ir::Builder&, const ir::Op&,
                                                     std::span<const ir::Type>)>;

/// Writes the function again through a Builder, which simplifies it, and removes dead code.
void rebuild(ir::Function& function, const Rule& rule = {});

}  // namespace pjrun::passes
