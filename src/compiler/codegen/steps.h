#pragma once

#include <map>
#include <unordered_set>

#include "compiler/ir/ir.h"
#include "plan/plan.h"

namespace pjrun::codegen {

/// Which ops make up each step of code that marks its steps.
class StepTable {
 public:
  /// Gives its number, from 1 on.
  std::uint32_t start_step();
  /// To the last step, along with the ops that are fused into it.
  void add(const ir::Op& op);

  std::vector<StepShare> shares() const;

 private:
  std::vector<std::map<SourceOrigin, double>> costs_;
  std::unordered_set<const ir::Op*> in_last_step_;
};

}  // namespace pjrun::codegen
