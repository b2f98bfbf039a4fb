#pragma once

#include <string>
#include <vector>

#include "compiler/compile.h"

namespace pjrun::compiler {

/// Has LLVM compile the functions into relocatable ELF objects, several at a time. How they are
/// divided depends only on the program, so equal programs give equal bytes.
std::vector<std::string> make_objects(const codegen::LoweredProgram& program,
                                      const CpuTarget& target, const Observer& observer);

}  // namespace pjrun::compiler
