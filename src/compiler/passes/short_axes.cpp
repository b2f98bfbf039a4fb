#include <algorithm>
#include <cstdlib>

#include "compiler/passes/passes.h"
#include "compiler/passes/rebuild.h"

namespace pjrun::passes {
namespace {

using namespace ir;

constexpr std::int64_t longest_short_axis = 4;
constexpr std::int64_t shortest_long_axis = 16;
constexpr std::int64_t fewest_moved_elements = 2048;

/// Whether it can be read along the last axis but one as quickly as along the last.
bool suits_short_axis_first(Value operand) {
  if (splat_of(operand) || operand->is(Opcode::iota)) return true;
  // A kernel lays out a copy of what it reads many times.
  const bool is_repeated = 4 * source_of(operand)->count() <= operand->count();
  return is_repeated || std::abs(positions_in_source(operand).strides.end()[-2]) <= 1;
}

std::optional<Values> with_short_axis_first(Builder& builder, const Op& op,
                                            std::span<const Type> results) {
  if (op.opcode != Opcode::elementwise) return std::nullopt;
  const Shape& shape = results[0].shape;
  if (shape.size() < 2 || shape.back() == 1 || shape.back() > longest_short_axis ||
      shape.end()[-2] < shortest_long_axis || results[0].count() < fewest_moved_elements ||
      !std::ranges::all_of(op.operands, suits_short_axis_first))
    return std::nullopt;
  Shape there = first_axes(shape.size());
  Shape back = there;
  std::ranges::rotate(there, there.end() - 1);
  std::ranges::rotate(back, back.begin() + 1);
  Values operands;
  for (const Value operand : op.operands) operands.push_back(builder.transpose(operand, there));
  return Values{builder.transpose(builder.apply(op.scalar_op, operands, results[0].element), back)};
}

}  // namespace

void move_short_axes(Function& function, const CpuTarget& /*target*/) {
  bool has_short_axis = false;
  walk(function.body, [&](const Op& op) {
    has_short_axis |= op.opcode == Opcode::elementwise &&
                      op.result()->count() >= fewest_moved_elements &&
                      op.result()->shape().back() <= longest_short_axis;
  });
  if (has_short_axis) rebuild(function, with_short_axis_first);
}

}  // namespace pjrun::passes
