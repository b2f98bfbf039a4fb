#pragma once

#include <string>
#include <string_view>

#include "engine/direct/llvm/ir.h"
#include "pjrt/plugin.h"

// Takes the whole program's kernel out of XLA's hands just before LLVM optimises it, so that it can
// be edited once XLA's buffer plan is known. This changes the process's copy of the plugin, so it
// is for the worker alone.

namespace pjrun::llvm {

/// From now on the plugin puts a placeholder in its executable for that kernel.
void defer_kernel(const pjrt::Plugin& plugin);

struct DeferredKernel {
  std::string symbol;
  /// The object that stands for it in the executable.
  std::string placeholder;
  std::string bitcode;
};

/// All empty if the program has no such kernel.
const DeferredKernel& deferred_kernel();

/// Makes an ELF object as XLA would have, but with the straight-line vectoriser too.
std::string compile_deferred(Module* module);

}  // namespace pjrun::llvm
