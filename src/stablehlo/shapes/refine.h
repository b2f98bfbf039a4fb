#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "pjrun/array.h"
#include "stablehlo/bytecode/module.h"

namespace pjrun::bytecode {

/// Gives every tensor a fixed shape, from those of the arrays that `main` takes. With a
/// `platform_index`, `main` loses its first parameter, and the other platforms' code goes.
void refine(Module& module, std::span<const Shape> shapes,
            std::optional<std::int32_t> platform_index, bool inlines_calls = false);

}  // namespace pjrun::bytecode
