#pragma once

#include <optional>

#include "stablehlo/bytecode/module.h"
#include "stablehlo/fold/folding.h"

namespace pjrun::bytecode {

/// Takes the weights out of the parameters of `main`, along with all the work that depends on them
/// alone. `weights` has an entry for each array that `main` takes. Returns the values of the
/// parameters that are added in their place, at the end.
std::vector<LiftedConstant> fold_weights(Module& module,
                                         std::span<const std::optional<LiftedConstant>> weights,
                                         const Folding& folding);

}  // namespace pjrun::bytecode
