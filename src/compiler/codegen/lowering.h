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
  std::int64_t workspace_bytes = 0;
  ThreadWorkspaces thread_workspaces;
  std::vector<CallSite> call_sites;
};

/// Lowers a function whose buffers are planned. Its unrolled ops go in the entry function, and each
/// distinct loop nest becomes a function that the entry function calls.
LoweredProgram lower(const ir::Function& function, const CpuTarget& target);

}  // namespace pjrun::codegen
