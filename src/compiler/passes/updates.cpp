#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "compiler/passes/passes.h"
#include "compiler/passes/rebuild.h"
#include "compiler/passes/trip_count.h"

namespace pjrun::passes {
namespace {

using namespace ir;

constexpr std::int64_t most_selected_elements = 32;

/// Whether it updates one whole slice of its target, at one computed index.
bool updates_one_slice(const Op& op) {
  if (op.opcode != Opcode::scatter || op.operands.size() != 4 || op.offset_axes.size() != 1)
    return false;
  Shape one_slice = op.operands[0]->shape();
  one_slice[op.offset_axes[0]] = 1;
  const Affine& index = op.map[op.offset_axes[0]];
  return source_of(op.offsets()[0])->count() == 1 &&
         index == Affine{0, Shape(index.strides.size())} &&
         keeps_order(op.map, one_slice, op.operands[1]->shape());
}

/// For such an update of a tiny array.
std::optional<Values> update_by_select(Builder& builder, const Op& op,
                                       std::span<const Type> results) {
  if (!updates_one_slice(op) || results[0].count() > most_selected_elements) return std::nullopt;
  const Value target = op.operands[0];
  const Value offset = op.offsets()[0];
  const std::int64_t axis = op.offset_axes[0];
  Shape one_slice = target->shape();
  one_slice[axis] = 1;

  const auto everywhere = [&](Value x) {
    return builder.broadcast(builder.reshape(x, one_slice), target->shape(),
                             first_axes(target->rank()));
  };
  const Value is_there =
      builder.apply(ScalarOp::equal,
                    {builder.iota({offset->element(), target->shape()}, axis), everywhere(offset)});
  const Value update = everywhere(op.operands[1]);
  return Values{builder.select(
      builder.apply(ScalarOp::bit_and, {is_there, everywhere(op.operands[2])}),
      op.combiner ? builder.apply(*op.combiner, {target, update})[0] : update, target)};
}

/// Whether it takes next to no time, and so may run early for the sake of a scatter.
bool is_addressing(const Op& op) {
  return op.opcode == Opcode::view ||
         (op.opcode == Opcode::elementwise && op.result()->count() == 1 &&
          !is_float(op.operands.back()->element()));
}

/// Moves each scatter to where its operands are ready and its target's last reader has run. Any
/// earlier it would need a copy, and any later its update would wait in a register.
void order_scatters(Region& region) {
  std::unordered_map<Value, std::size_t> last_reader;
  for (const auto [i, op] : std::views::enumerate(region.ops)) {
    for (Region& inner : op->regions) order_scatters(inner);
    for_each_read(*op, [&](Value value) {
      if (op->opcode != Opcode::scatter || value != op->operands[0])
        last_reader[underlying(value)] = 2 * i + 2;
    });
  }
  // Ops that stay where they are have even turns, so that there is room between them.
  std::unordered_map<const Op*, std::size_t> turns;
  std::size_t test_turn = 0;
  std::size_t last_effect_turn = 0;
  for (const auto [i, op] : std::views::enumerate(region.ops)) {
    std::size_t turn = op->opcode == Opcode::scatter ? last_reader[underlying(op->operands[0])] + 1
                       : is_addressing(*op)          ? 0
                                                     : 2 * i + 2;
    for_each_read(*op, [&](Value value) {
      if (const auto entry = turns.find(value->definition); entry != turns.end())
        turn = std::max(turn, entry->second);
    });
    turn = std::max(turn, op->opcode >= Opcode::loop ? last_effect_turn : test_turn);
    if (op->opcode >= Opcode::loop) last_effect_turn = turn;
    if (op->opcode == Opcode::continue_if) test_turn = turn;
    turns[op] = turn;
  }
  std::ranges::stable_sort(region.ops, {}, [&](const Op* op) { return turns.at(op); });
}

/// A scan starts its results as zeros, and then overwrites every row. The zeros are not needed.
void drop_overwritten_starts(Function& function, Region& region,
                             const std::vector<int>& use_counts) {
  std::vector<Op*> ops;
  for (Op* op : region.ops) {
    for (Region& inner : op->regions) drop_overwritten_starts(function, inner, use_counts);
    std::vector<std::size_t> candidates;
    Values indices;
    for (std::size_t i = 0; op->opcode == Opcode::loop && i < op->operands.size(); ++i) {
      const Value before = op->regions[0].arguments[i];
      const Value after = op->regions[0].results[i];
      if (!after->is(Opcode::scatter) || use_counts[before->id] != 1 || use_counts[after->id] != 1)
        continue;
      const Op& update = *after->definition;
      if (update.operands[0] != before || !updates_one_slice(update) || update.combiner ||
          !splat_of(update.operands[2]))
        continue;
      candidates.push_back(i);
      indices.push_back(source_of(update.offsets()[0]));
    }
    const std::vector<std::int64_t> counts = count_distinct_values(*op, indices);
    for (const auto [i, count] : std::views::zip(candidates, counts)) {
      Value& start = op->operands[i];
      if (count != start->shape()[op->regions[0].results[i]->definition->offset_axes[0]]) continue;
      start = ops.emplace_back(&function.add_op({.opcode = Opcode::uninitialized}, {start->type}))
                  ->result();
    }
    ops.push_back(op);
  }
  region.ops = std::move(ops);
}

std::vector<int> count_uses(const Function& function) {
  std::vector<int> counts(function.value_count());
  for (const Op* op : function.body.ops)
    for_each_read(*op, [&](Value value) { ++counts[value->id]; });
  return counts;
}

}  // namespace

void prepare_updates(Function& function, const CpuTarget& /*target*/) {
  bool has_scatter = false;
  walk(function.body, [&](const Op& op) { has_scatter |= op.opcode == Opcode::scatter; });
  if (!has_scatter) return;
  rebuild(function, update_by_select);
  order_scatters(function.body);
  drop_overwritten_starts(function, function.body, count_uses(function));
  remove_dead_code(function);
}

}  // namespace pjrun::passes
