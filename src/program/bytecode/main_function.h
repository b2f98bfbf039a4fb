#pragma once

#include <span>

#include "program/bytecode/module.h"
#include "program/entry_point.h"
#include "program/wrapper.h"

namespace pjrun::bytecode {

EntryPoint find_main(const Module& module);

/// Makes parameters of the constants of `least_bytes` or more at the top of `main`, or of the
/// function that JAX has it call.
std::vector<LiftedConstant> lift_constants(Module& module, std::size_t least_bytes);

/// Renames `main`, and adds the wrappers that call it.
void wrap(Module& module, std::span<const Wrapper> wrappers);

}  // namespace pjrun::bytecode
