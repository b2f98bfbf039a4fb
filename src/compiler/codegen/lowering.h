#pragma once

#include "compiler/ir/ir.h"
#include "compiler/lir/lir.h"
#include "plan/plan.h"
#include "plan/target.h"

namespace pjrun::codegen {

/// A program in the low-level IR.
struct LoweredProgram {
  /// The first is its EntryFunction.
  std::vector<lir::Function> functions;
  std::string constants;
  /// It lacks only what comes from LLVM, and the constants.
  Plan plan;
};

/// Lowers a function whose buffers are planned. Its unrolled ops go in the entry function, and each
/// distinct loop nest becomes a function that the entry function calls.
LoweredProgram lower(const ir::Function& function, const CpuTarget& target);

}  // namespace pjrun::codegen
