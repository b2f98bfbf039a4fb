#pragma once

#include <map>

#include "compiler/codegen/loop_nest.h"
#include "compiler/codegen/memory.h"
#include "compiler/codegen/steps.h"
#include "plan/plan.h"
#include "plan/target.h"

namespace pjrun::codegen {

/// What all the functions of one program add to.
struct ProgramParts {
  struct Kernel {
    std::string name;
    /// Zero unless threads share it.
    std::int64_t parallel_tiles;
  };

  /// Equal nests have one kernel.
  const Kernel& kernel_for(const LoopNest& nest, bool has_threads);
  /// For a function that will be added next. It tells a debugger or `perf` the source line.
  std::string next_name(std::string_view kind) const;

  void note_use_of_threads();

  const CpuTarget& target;
  std::vector<lir::Function> functions;
  Constants constants;
  Plan plan;
  /// Of the op that is being lowered.
  ir::Origin origin;
  StepTable steps;
  std::map<std::pair<LoopNest, bool>, Kernel> kernels;
};

}  // namespace pjrun::codegen
