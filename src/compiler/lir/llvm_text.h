#pragma once

#include <span>
#include <string>

#include "compiler/lir/lir.h"
#include "plan/target.h"

namespace pjrun::lir {

/// A module of LLVM IR that defines these functions. Any other that they name is declared. If
/// `is_whole`, only the first can be seen from outside.
std::string to_llvm_text(std::span<const Function* const> functions, const CpuTarget& target,
                         bool is_whole);

}  // namespace pjrun::lir
