#pragma once

#include "compiler/ir/ir.h"
#include "plan/target.h"

// StableHLO does not mark a vmap. These passes find the axis whose entries never mix, so that each
// lane of a vector can take one entry through the program.

namespace pjrun::batching {

/// Replaces each run of ops that treat a batch's entries apart with one map, where that is faster.
void map_batches(ir::Function& function, const CpuTarget& target);

/// In the function of each map, gives lanes to the values that differ among the entries.
void mark_lanes(ir::Function& function, const CpuTarget& target);

}  // namespace pjrun::batching
