#include "compiler/passes/narrow_matmuls.h"

#include <algorithm>

#include "plan/runtime_calls.h"

namespace pjrun::passes {
namespace {

using namespace ir;

constexpr std::int64_t fewest_narrow_multiply_adds = 1 << 17;

bool is_made_by(Value value, ScalarOp op) {
  return value->is(Opcode::elementwise) && value->definition->scalar_op == op;
}

Value first_operand(Value value) { return value->definition->operands[0]; }

/// The steps from a bfloat16's bits to this value, if it is one.
Values steps_from_bfloat16(Value value) {
  Values steps;
  for (const ScalarOp op : {ScalarOp::bitcast, ScalarOp::shift_left, ScalarOp::convert}) {
    if (!is_made_by(value, op)) return {};
    steps.push_back(std::exchange(value, first_operand(value)));
  }
  return value->element() == ElementType::uint16 ? steps : Values();
}

}  // namespace

Values widenings_left_to_kernel(const Op& op, const CpuTarget& target) {
  if (op.opcode != Opcode::dot || target.is_self_contained || op.result()->lanes > 1 ||
      op.domain()->count() < fewest_narrow_multiply_adds || op.result()->rank() < 2 ||
      op.result()->shape().back() < fewest_narrow_columns)
    return {};
  Values sources = {source_of(op.operands[0]), source_of(op.operands[1])};
  if (target.has("avx2") && std::ranges::all_of(sources, widens_a_byte)) return sources;
  const bool has_columns =
      positions_in_source(op.operands[1]).strides[op.result()->rank() - 1] != 0;
  return has_columns && sources[0] != sources[1] ? steps_from_bfloat16(sources[1]) : Values();
}

}  // namespace pjrun::passes
