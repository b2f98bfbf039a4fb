#pragma once

#include <optional>
#include <string_view>

#include "stablehlo/rewrite/graph.h"

namespace pjrun::bytecode {

/// The StableHLO for those of CHLO's ops that the rewrites gain by seeing into, or that older
/// plugins lack. Empty for the others. `name` has no dialect.
std::optional<Tensor> expand_chlo(std::string_view name, const Tensors& operands, TypeId result);

}  // namespace pjrun::bytecode
