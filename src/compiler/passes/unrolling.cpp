#include "compiler/passes/unrolling.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_set>

#include "compiler/passes/passes.h"
#include "support/disjoint_sets.h"

// In registers, slices, transposes and concatenations cost nothing and constants fold away, but the
// code grows with the data. So small arrays are unrolled, and middling ones only where they are
// already in registers.

namespace pjrun::passes {
namespace {

using namespace ir;

struct UnrollingLimits {
  std::int64_t small_elements;
  std::int64_t middling_elements;
  std::int64_t multiply_adds;
  /// A longer run of elementwise ops, in vector instructions, is a loop even on a small array.
  std::int64_t chain_instructions;
};

// A program that would be too long under one set of limits gets the next.
constexpr std::array<UnrollingLimits, 3> unrolling_levels = {
    {{most_copied_in_registers, 400, 600, 200}, {32, 128, 128, 60}, {16, 16, 32, 40}}};
// In lanes, each element is a whole vector.
constexpr std::array<UnrollingLimits, 3> unrolling_levels_in_lanes = {
    {{48, 400, 128, 200}, {32, 128, 64, 60}, {16, 16, 32, 40}}};
// In vector instructions. It counts only what tighter limits could save.
constexpr std::int64_t unrolling_budget = 12'000;
// Each of these elements needs an address of its own.
constexpr std::int64_t most_scattered_elements = 16;
constexpr std::int64_t fewest_huge_elements = 1 << 14;

/// Elementwise ops that feed one another, and so could be one loop.
class Chains {
 public:
  explicit Chains(const Function& function)
      : sets_(function.value_count()), sizes_(function.value_count()) {
    const auto for_each_elementwise = [&](const auto& visit) {
      walk(function.body, [&](const Op& op) {
        if (op.opcode == Opcode::elementwise) visit(op);
      });
    };
    for_each_elementwise([&](const Op& op) {
      for (const Value operand : op.operands) {
        if (operand->is(Opcode::elementwise)) sets_.join(op.result()->id, operand->id);
      }
    });
    std::vector<std::size_t> counted_for(function.value_count(), SIZE_MAX);
    for_each_elementwise([&](const Op& op) {
      const std::size_t chain = sets_.find(op.result()->id);
      sizes_[chain].ops += calls_library(op.scalar_op, op.result()->element()) ? 8 : 1;
      for (const Value operand : op.operands) {
        if (!operand->is(Opcode::elementwise) && !splat_of(operand) &&
            std::exchange(counted_for[operand->id], chain) != chain)
          ++sizes_[chain].inputs;
      }
    });
  }

  /// Whether the value's chain does enough with each input to pay for going through memory.
  bool is_better_as_loop(Value value, std::int64_t vectors, std::int64_t most_instructions) {
    const auto [ops, inputs] = sizes_[sets_.find(value->id)];
    return vectors >= 3 && ops * vectors > most_instructions && ops >= 4 * inputs;
  }

 private:
  struct Size {
    std::int64_t ops = 0;
    std::int64_t inputs = 0;
  };

  DisjointSets sets_;
  std::vector<Size> sizes_;
};

class UnrollingChooser {
 public:
  UnrollingChooser(Chains& chains, const UnrollingLimits& limits, const CpuTarget& target)
      : chains_(chains), limits_(limits), target_(target) {}

  void choose(const Region& region) {
    std::unordered_set<Value> huge_and_fusable;
    const auto is_huge_and_fusable = [&](Value x) {
      return huge_and_fusable.contains(source_of(x));
    };
    for (Op* op : region.ops) {
      if (!op->regions.empty()) {
        choose_around_regions(*op);
        continue;
      }
      // A loop nest can compute just the elements that it reads. Unrolled code needs all stored.
      choose(*op, /*may_unroll=*/std::ranges::none_of(op->operands, is_huge_and_fusable));
      if ((op->opcode == Opcode::elementwise || op->opcode == Opcode::gather) &&
          op->result()->count() >= fewest_huge_elements)
        huge_and_fusable.insert(op->result());
    }
  }

  std::int64_t size() const { return size_; }

 private:
  static bool is_constant(Value value) { return source_of(value)->is(Opcode::constant); }
  static bool is_held(Value value) { return source_of(value)->in_registers(); }
  static Home home_for(bool in_registers) { return in_registers ? Home::registers : Home::memory; }

  std::int64_t vectors_in(Value value) const {
    if (value->lanes > 1) return value->count();
    const std::int64_t bytes =
        value->count() * std::max<std::int64_t>(value->type.element_bytes(), 4);
    return (bytes + target_.packed_vector_bytes() - 1) / target_.packed_vector_bytes();
  }

  /// Whether an op that works through `domain` is small, or middling with an operand in registers.
  bool fits(const Op& op, Value domain) const {
    const std::int64_t count = domain->count();
    const auto would_be_stored = [&](Value operand) {
      return is_held(operand) &&
             (op.opcode != Opcode::elementwise || 2 * source_of(operand)->count() > count);
    };
    const bool has_known_mask = op.opcode == Opcode::elementwise &&
                                op.scalar_op == ScalarOp::select && is_constant(op.operands[0]);
    return count <= limits_.small_elements ||
           (count <= limits_.middling_elements &&
            (has_known_mask || std::ranges::any_of(op.operands, would_be_stored)));
  }

  bool fits_indexed(const Op& op, Value domain) const {
    const auto is_uniform = [](Value x) { return is_constant(x) || source_of(x)->count() == 1; };
    if (std::ranges::all_of(op.offsets(), is_constant)) return fits(op, domain);
    if (!std::ranges::all_of(op.offsets(), is_uniform))
      return domain->count() <= most_scattered_elements;
    return op.opcode == Opcode::scatter ? fits(op, domain)
                                        : domain->count() <= limits_.small_elements;
  }

  bool should_unroll(const Op& op) {
    const Value domain = op.domain();
    switch (op.opcode) {
      case Opcode::elementwise:
        return fits(op, domain) &&
               !chains_.is_better_as_loop(domain, vectors_in(domain), limits_.chain_instructions);
      case Opcode::reshape:
        return is_held(op.operands[0]) ? fits(op, domain)
                                       : op.operands[0]->is(Opcode::view) && fits(op, domain);
      case Opcode::gather:
      case Opcode::scatter: return fits_indexed(op, domain);
      case Opcode::dot: return domain->count() <= limits_.multiply_adds;
      default: return fits(op, domain);
    }
  }

  /// Only a scatter to known elements can leave its target in registers.
  bool scatters_in_registers(const Op& op) const {
    const Value target = op.operands[0];
    const std::int64_t most = is_held(target) || is_constant(target) ? limits_.middling_elements
                                                                     : most_scattered_elements;
    return target->count() <= most && std::ranges::all_of(op.offsets(), is_constant);
  }

  void choose(Op& op, bool may_unroll) {
    if (op.opcode == Opcode::constant || op.opcode == Opcode::iota || op.opcode == Opcode::view ||
        op.opcode == Opcode::continue_if)
      return;
    op.is_unrolled = may_unroll && op.opcode < Opcode::custom_call && should_unroll(op);
    const bool in_registers =
        op.is_unrolled && (op.opcode != Opcode::scatter || scatters_in_registers(op));
    for (const Value result : op.results) result->home = home_for(in_registers);
    const bool computes =
        op.opcode == Opcode::elementwise || op.opcode == Opcode::reduce || op.opcode == Opcode::dot;
    if (op.is_unrolled && computes && op.domain()->count() > unrolling_levels.back().multiply_adds)
      size_ += vectors_in(op.domain());
  }

  /// A value stays in registers across a loop or a branch, unless a region leaves it in memory.
  void choose_around_regions(Op& op) {
    const Values& arguments = op.regions[0].arguments;
    for (const auto [argument, initial] : std::views::zip(arguments, op.operands)) {
      const bool is_near = is_held(initial) || is_constant(initial);
      argument->home = home_for(argument->count() <=
                                (is_near ? limits_.middling_elements : limits_.small_elements));
    }
    for (const Region& region : op.regions) choose(region);
    for (std::size_t i = 0; i < op.results.size(); ++i) {
      const auto is_stored = [&](const Region& region) {
        return source_of(region.results[i])->in_memory();
      };
      const std::int64_t count = op.results[i]->count();
      const bool may_be_held =
          arguments.empty() ? count <= limits_.middling_elements : arguments[i]->in_registers();
      op.results[i]->home =
          home_for(may_be_held && (count <= 4 || std::ranges::none_of(op.regions, is_stored)));
      if (!arguments.empty()) arguments[i]->home = op.results[i]->home;
    }
  }

  Chains& chains_;
  const UnrollingLimits& limits_;
  const CpuTarget& target_;
  std::int64_t size_ = 0;
};

}  // namespace

void choose_unrolling(Function& function, const CpuTarget& target) {
  for (const auto [i, argument] : std::views::enumerate(function.body.arguments)) {
    argument->home = Home::memory;
    argument->buffer = {Buffer::Area::argument, i};
  }
  Chains chains(function);
  for (const UnrollingLimits& limits :
       function.lanes > 1 ? unrolling_levels_in_lanes : unrolling_levels) {
    UnrollingChooser chooser(chains, limits, target);
    chooser.choose(function.body);
    if (chooser.size() <= unrolling_budget) break;
  }
}

}  // namespace pjrun::passes
