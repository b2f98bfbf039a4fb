#include "compiler/codegen/steps.h"

#include <algorithm>
#include <ranges>

namespace pjrun::codegen {
namespace {

/// Roughly, in instructions for each element.
double cost_of_element(const ir::Op& op) {
  switch (op.opcode) {
    case ir::Opcode::elementwise: return std::max(cost_of(op.scalar_op, op.result()->element()), 1);
    case ir::Opcode::gather:
    case ir::Opcode::scatter: return 4;
    // In registers these cost nothing, but a step may have no others.
    case ir::Opcode::concatenate:
    case ir::Opcode::copy:
    case ir::Opcode::reshape: return 0.25;
    default: return 1;
  }
}

/// A copy belongs to the op that makes its operand.
SourceOrigin origin_for(const ir::Op& op) {
  if (op.origin) return *op.origin;
  const ir::Op* source = op.operands.empty() ? nullptr : source_of(op.operands[0])->definition;
  return source != nullptr && source->origin ? *source->origin : SourceOrigin();
}

}  // namespace

std::uint32_t StepTable::start_step() {
  in_last_step_.clear();
  costs_.emplace_back();
  return costs_.size();
}

void StepTable::add(const ir::Op& op) {
  if (op.opcode <= ir::Opcode::iota || !in_last_step_.insert(&op).second) return;
  if (op.opcode != ir::Opcode::view) {
    const std::int64_t elements = op.opcode < ir::Opcode::loop ? op.domain()->count() : 1;
    costs_.back()[origin_for(op)] +=
        cost_of_element(op) * static_cast<double>(std::max<std::int64_t>(elements, 1));
  }
  for (const ir::Value operand : op.operands) {
    if (operand->home == ir::Home::fused && operand->definition != nullptr)
      add(*operand->definition);
  }
}

std::vector<StepShare> StepTable::shares() const {
  std::vector<StepShare> all;
  for (const auto& [index, costs] : std::views::enumerate(costs_)) {
    const double total = std::ranges::fold_left(costs | std::views::values, 0.0, std::plus());
    for (const auto& [origin, cost] : costs)
      all.push_back({static_cast<std::uint32_t>(index + 1), origin, cost / total});
  }
  return all;
}

}  // namespace pjrun::codegen
