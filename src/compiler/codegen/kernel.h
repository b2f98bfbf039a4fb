#pragma once

#include "compiler/codegen/schedule.h"
#include "compiler/lir/lir.h"

namespace pjrun::codegen {

/// A function that runs the nest. It takes the address of each buffer. If it has a parallel axis,
/// it is a ParallelKernel instead, which takes a table of those and a range of that axis's tiles.
lir::Function write_kernel(std::string name, const LoopNest& nest, const Schedule& schedule);

}  // namespace pjrun::codegen
