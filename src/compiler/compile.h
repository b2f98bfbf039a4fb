#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "compiler/codegen/lowering.h"
#include "stablehlo/bytecode/module.h"
#include "support/file.h"

// pjrun's own compiler for the CPU. Only the worker and the tests link it.

namespace pjrun::compiler {

/// Is shown the program after each step, as a file's name and its text.
using Observer = std::function<void(std::string name, std::string text)>;

/// Takes a specialized program through all the passes. With an observer, the IR is verified after
/// each.
codegen::LoweredProgram lower_module(bytecode::Module& module, const CpuTarget& target,
                                     const Observer& observer = {});

}  // namespace pjrun::compiler
