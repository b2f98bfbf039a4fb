#pragma once

#include <string_view>

#include "stablehlo/bytecode/module.h"

namespace pjrun::bytecode {

/// Replaces those of jaxlib's GPU custom calls that are better made part of the program: small
/// linear algebra, random bits and special functions. Other platforms are left as they are.
void expand_for_gpu(Module& module, std::string_view platform);

}  // namespace pjrun::bytecode
