#pragma once

#include <string>
#include <vector>

#include "compiler/compile.h"

namespace pjrun::compiler {

struct MachineCode {
  /// Relocatable ELF files.
  std::vector<std::string> objects;
  /// As in a Plan.
  std::size_t code_bytes = 0;
  std::size_t stack_bytes = 0;
};

/// Has LLVM compile the functions, several at a time. How they are divided among the objects
/// depends only on the program, so equal programs give equal bytes. For another processor than this
/// one, its part of LLVM must have been started.
MachineCode make_machine_code(const codegen::LoweredProgram& program, const CpuTarget& target,
                              const Observer& observer);

}  // namespace pjrun::compiler
