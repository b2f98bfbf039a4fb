#pragma once

#include <span>

#include "program/bytecode/module.h"
#include "program/entry_point.h"
#include "program/wrapper.h"

namespace pjrun::bytecode {

EntryPoint find_main(const Module& module);

/// Renames `main`, and adds the wrappers that call it.
void wrap(Module& module, const Wrapper& wrapper);

}  // namespace pjrun::bytecode
