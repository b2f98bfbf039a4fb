#include "compiler/lir/outlining.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <format>
#include <unordered_map>

#include "compiler/lir/builder.h"
#include "support/memory.h"

namespace pjrun::lir {
namespace {

constexpr std::int64_t longest_function = 1500;
constexpr std::int64_t shortest_part = 100;

class Outliner {
 public:
  Outliner(const Function& whole, SpillArea& area)
      : whole_(whole),
        area_(area),
        part_of_(whole.instructions.size()),
        slots_(whole.instructions.size(), no_slot) {
    divide(whole.body);
    walk(whole, whole.body, [&](Id id) {
      for (const Id operand : whole[id].operands) {
        if (part_of_[operand] != part_of_[id] && !is_repeatable(operand)) reserve_slot(operand);
      }
    });
    for (std::size_t i = 0; i < part_count_; ++i) {
      functions_.push_back(
          {i == 0 ? whole.name : std::format("{}.part{}", whole.name, i), whole.parameters});
    }
    for (Function& function : functions_) parts_.emplace_back(Builder(function));
    copy(whole.body, 0);
  }

  std::vector<Function> finish() && { return std::move(functions_); }

 private:
  static constexpr std::int64_t no_slot = -1;

  struct Part {
    Builder builder;
    std::unordered_map<Id, Id> values;
  };

  /// Gives some runs of the block to new parts, and says how many instructions stay behind.
  std::int64_t divide(const Block& block) {
    std::vector<std::int64_t> sizes;
    std::int64_t total = 0;
    for (const Id id : block) {
      std::int64_t& size = sizes.emplace_back(1);
      for (const Block& inner : whole_[id].blocks) size += divide(inner);
      total += size;
    }
    if (total <= longest_function) return total;
    const std::int64_t share = total / ((total + longest_function - 1) / longest_function);
    for (std::size_t start = 0; start < block.size();) {
      std::size_t end = start;
      std::int64_t size = 0;
      // A loop's test stays with the loop.
      while (end < block.size() && whole_[block[end]].kind != Kind::continue_if && size < share)
        size += sizes[end++];
      if (size >= shortest_part) {
        move_to_new_part({block.begin() + start, block.begin() + end});
        total -= size - 1;
      }
      start = std::max(end, start + 1);
    }
    return total;
  }

  void move_to_new_part(const Block& run) {
    const std::size_t part = part_count_++;
    walk(whole_, run, [&](Id id) {
      if (part_of_[id] == 0) part_of_[id] = part;
    });
  }

  /// Whether it is as cheap to compute again as to load.
  bool is_repeatable(Id id) const {
    const Instruction& x = whole_[id];
    const bool is_cheap = x.kind <= Kind::symbol || x.kind == Kind::offset ||
                          x.kind == Kind::splat || (x.kind == Kind::load && x.extent.is_read_only);
    return is_cheap &&
           std::ranges::all_of(x.operands, [&](Id operand) { return is_repeatable(operand); });
  }

  void reserve_slot(Id id) {
    if (slots_[id] != no_slot) return;
    const Type type = whole_[id].type;
    const std::size_t bytes =
        std::bit_ceil(static_cast<std::size_t>(type.lanes * type.element_bytes()));
    // Slots of one size fill cache lines of their own.
    std::int64_t& next = next_slot_[bytes];
    if (next % buffer_alignment == 0) {
      next = static_cast<std::int64_t>(round_up(area_.end));
      area_.end = next + static_cast<std::int64_t>(round_up(bytes));
    }
    slots_[id] = std::exchange(next, next + bytes);
  }

  Id load_slot(Builder& builder, Id id) const {
    return builder.load(whole_[id].type, builder.parameter(area_.parameter), slots_[id], {});
  }

  Id value_in(Part& part, Id id) {
    const auto known = part.values.find(id);
    if (known != part.values.end() && part.builder.is_visible(known->second)) return known->second;
    const Id value = slots_[id] != no_slot ? load_slot(part.builder, id) : add_copy(part, id);
    return part.values[id] = value;
  }

  Id add_copy(Part& part, Id id) {
    Instruction instruction = whole_[id];
    for (Id& operand : instruction.operands) operand = value_in(part, operand);
    return part.builder.add(std::move(instruction));
  }

  void copy(Id id, std::size_t index) {
    Part& part = parts_[index];
    Builder& builder = part.builder;
    const Instruction& old = whole_[id];
    if (old.kind == Kind::loop) return builder.loop([&] { copy(old.blocks[0], index); });
    if (old.kind == Kind::branch) {
      return builder.branch(value_in(part, old.operands[0]), old.blocks.size(),
                            [&](std::size_t i) { copy(old.blocks[i], index); });
    }
    const bool is_access = old.kind == Kind::read || old.kind == Kind::write;
    const Id variable = is_access && slots_[old.operands[0]] != no_slot ? old.operands[0] : none;
    const Id area = builder.parameter(area_.parameter);
    if (old.kind == Kind::write && variable != none)
      return builder.store(area, slots_[variable], value_in(part, old.operands[1]));
    const Id value = part.values[id] =
        variable != none ? load_slot(builder, variable) : add_copy(part, id);
    if (slots_[id] != no_slot && old.kind != Kind::variable) builder.store(area, slots_[id], value);
  }

  void copy(const Block& block, std::size_t index) {
    std::size_t last = index;
    for (const Id id : block) {
      const std::size_t part = part_of_[id];
      if (std::exchange(last, part) != part && part != index) {
        Builder& caller = parts_[index].builder;
        std::vector<Id> arguments;
        for (std::size_t i = 0; i < whole_.parameters.size(); ++i)
          arguments.push_back(caller.parameter(i));
        caller.call(functions_[part].name, std::move(arguments));
      }
      copy(id, part);
    }
  }

  const Function& whole_;
  SpillArea& area_;
  std::vector<std::size_t> part_of_;
  std::size_t part_count_ = 1;
  std::vector<std::int64_t> slots_;
  std::unordered_map<std::size_t, std::int64_t> next_slot_;
  std::vector<Function> functions_;
  std::deque<Part> parts_;
};

}  // namespace

std::vector<Function> outline(const Function& function, SpillArea& area) {
  std::vector<Function> parts = Outliner(function, area).finish();
  for (Function& part : parts) remove_dead_code(part);
  return parts;
}

}  // namespace pjrun::lir
