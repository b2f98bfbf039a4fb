#pragma once

#include <span>

#include "stablehlo/bytecode/module.h"
#include "stablehlo/entry_point.h"
#include "stablehlo/wrapper.h"

namespace pjrun::bytecode {

EntryPoint find_main(const Module& module);

/// Renames `main`, and adds the wrappers that call it.
void wrap(Module& module, const Wrapper& wrapper);

}  // namespace pjrun::bytecode
