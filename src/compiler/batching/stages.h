#pragma once

#include <unordered_map>
#include <unordered_set>

#include "compiler/batching/batch_axes.h"
#include "plan/target.h"

namespace pjrun::batching {

/// Some ops that stay as they are, and then some that become one map.
struct Stage {
  std::vector<const ir::Op*> plain;
  std::vector<const ir::Op*> mapped;
  /// The results of the mapped ops that others need.
  ir::Values outputs;
  int lanes = 1;
  bool is_long = false;
};

/// The stages of each region that has a map in it, at any depth.
using Stages = std::unordered_map<const ir::Region*, std::vector<Stage>>;

/// A new stage starts wherever the entries mix. Ops are mapped only where that should be faster.
Stages plan_stages(const ir::Function& function, const BatchAxes& axes, const CpuTarget& target);

/// Whether each entry reads so little of a long array that it is not worth taking the rest along.
bool is_small_part(ir::Value part, ir::Value whole, const BatchAxes& axes);

}  // namespace pjrun::batching
