#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "compiler/passes/passes.h"
#include "compiler/passes/rebuild.h"

namespace pjrun::passes {
namespace {

using namespace ir;

constexpr std::int64_t most_selected_elements = 16;

/// For an update of one whole slice of a tiny array, at a computed index.
std::optional<Values> update_by_select(Builder& builder, const Op& op,
                                       std::span<const Type> results) {
  if (op.opcode != Opcode::scatter || results.size() != 1 || op.offset_axes.size() != 1 ||
      results[0].count() > most_selected_elements)
    return std::nullopt;
  const Value target = op.operands[0];
  const Value offset = op.offsets()[0];
  const std::int64_t axis = op.offset_axes[0];
  Shape one_slice = target->shape();
  one_slice[axis] = 1;
  if (source_of(offset)->count() != 1 || !keeps_order(op.map, one_slice, offset->shape()))
    return std::nullopt;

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

/// Visits what an op reads, inside its regions too.
template <class Visit>
void for_each_read(const Op& op, const Visit& visit) {
  std::ranges::for_each(op.operands, visit);
  for (const Region& region : op.regions) {
    for (const Op* inner : region.ops) for_each_read(*inner, visit);
    std::ranges::for_each(region.results, visit);
  }
}

/// Puts each scatter off until its target's last reader has run, or its result is needed.
void sink_scatters(Region& region) {
  std::unordered_map<Value, std::size_t> last_reader;
  for (const auto [i, op] : std::views::enumerate(region.ops)) {
    for (Region& inner : op->regions) sink_scatters(inner);
    for_each_read(*op, [&](Value value) { last_reader[underlying(value)] = i; });
  }
  std::vector<Op*> ordered;
  std::unordered_map<const Op*, bool> is_waiting;
  std::vector<std::vector<Op*>> due_after(region.ops.size());
  const auto release = [&](Op* op) {
    if (const auto entry = is_waiting.find(op);
        entry != is_waiting.end() && std::exchange(entry->second, false))
      ordered.push_back(op);
  };
  for (std::size_t i = 0; i < region.ops.size(); ++i) {
    Op* op = region.ops[i];
    for_each_read(*op, [&](Value value) { release(value->definition); });
    const std::size_t last =
        op->opcode == Opcode::scatter ? last_reader[underlying(op->operands[0])] : i;
    if (last == i) {
      ordered.push_back(op);
    } else {
      is_waiting[op] = true;
      due_after[last].push_back(op);
    }
    std::ranges::for_each(due_after[i], release);
  }
  region.ops = std::move(ordered);
}

}  // namespace

void prepare_updates(Function& function, const CpuTarget& /*target*/) {
  bool has_scatter = false;
  walk(function.body, [&](const Op& op) { has_scatter |= op.opcode == Opcode::scatter; });
  if (!has_scatter) return;
  rebuild(function, update_by_select);
  sink_scatters(function.body);
}

}  // namespace pjrun::passes
