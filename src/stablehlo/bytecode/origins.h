#pragma once

#include "stablehlo/bytecode/module.h"
#include "stablehlo/source_origin.h"

namespace pjrun::bytecode {

/// From the innermost frame of the op's location. JAX leaves out its own frames, so the ops inside
/// a function such as `jnp.sinc` have no file, and belong to the line that calls it.
SourceOrigin origin_of(const Module& module, const Op& op);

/// Equal for the ops that one expression of the source stands for.
AttributeId frames_of(const Module& module, const Op& op);

}  // namespace pjrun::bytecode
