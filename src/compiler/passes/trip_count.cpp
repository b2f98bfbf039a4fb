#include "compiler/passes/trip_count.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "compiler/passes/unrolling.h"

namespace pjrun::passes {
namespace {

using namespace ir;

constexpr std::int64_t most_unrolled_rounds = 16;
// Roughly, in vector instructions.
constexpr std::int64_t most_unrolled_size = 300;
constexpr std::int64_t size_of_a_loop_nest = 80;
constexpr std::size_t most_simulated_steps = 200'000;

/// The values that would be constants in each round, if the loop were unrolled.
std::unordered_set<Value> constants_when_unrolled(const Region& body, const Values& initial) {
  std::unordered_set<Value> carried;
  for (const auto [argument, value] : std::views::zip(body.arguments, initial)) {
    if (value->is(Opcode::constant)) carried.insert(argument);
  }
  for (;;) {
    std::unordered_set<Value> known = carried;
    const auto is_known = [&](Value value) {
      return value->is(Opcode::constant) || known.contains(value);
    };
    for (const Op* op : body.ops) {
      if (op->opcode < Opcode::scatter && std::ranges::all_of(op->operands, is_known))
        known.insert(op->result());
    }
    const std::size_t before = carried.size();
    for (const auto [argument, result] : std::views::zip(body.arguments, body.results)) {
      if (!is_known(result)) carried.erase(argument);
    }
    if (carried.size() == before) return known;
  }
}

std::int64_t code_size_of(const Op& op) {
  // Each map must keep a function of its own, since later passes change that in place.
  if (!op.regions.empty() || op.batch) return most_unrolled_size;
  if (op.opcode == Opcode::view || op.opcode == Opcode::reshape || op.results.empty()) return 0;
  const std::int64_t count = op.domain()->count();
  // A large one joins the loop of its neighbours.
  if (op.opcode == Opcode::elementwise && count > most_copied_in_registers) return 2;
  return std::min<std::int64_t>(1 + count / 8, size_of_a_loop_nest);
}

/// Zero if the body has a side effect, which its test might have once more than the rest.
std::int64_t most_rounds_for(const Region& body, const Values& initial) {
  bool has_side_effect = false;
  walk(body, [&](const Op& op) { has_side_effect |= op.call && op.call->has_side_effect; });
  const std::unordered_set<Value> known = constants_when_unrolled(body, initial);
  std::int64_t size = 1;
  for (const Op* op : body.ops) {
    const bool is_known_choice = op->opcode == Opcode::elementwise &&
                                 op->scalar_op == ScalarOp::select &&
                                 known.contains(op->operands[0]);
    if (!is_known_choice && !op->results.empty() && !known.contains(op->result()))
      size += code_size_of(*op);
  }
  return has_side_effect
             ? 0
             : std::clamp<std::int64_t>(most_unrolled_size / size, 1, most_unrolled_rounds);
}

/// Runs a loop on those of its values that are known, and the same throughout.
class Simulation {
 public:
  Simulation(const Region& body, const Values& initial) : body_(body) {
    for (const Value value : initial) state_.push_back(splat_of(value));
  }

  /// Gives the test's result.
  std::optional<Scalar> run_round() {
    known_.clear();
    for (const auto [argument, value] : std::views::zip(body_.arguments, state_)) {
      if (value) known_.emplace(argument, *value);
    }
    std::optional<Scalar> test;
    for (const Op* op : body_.ops) {
      if (op->opcode == Opcode::continue_if) test = value_of(op->operands[0]);
      if (op->opcode == Opcode::elementwise) run(*op);
    }
    for (auto&& [value, result] : std::views::zip(state_, body_.results)) value = value_of(result);
    return test;
  }

  /// In the last round.
  std::optional<Scalar> value_of(Value value) const {
    const auto entry = known_.find(value);
    return entry == known_.end() ? splat_of(value) : entry->second;
  }

 private:
  void run(const Op& op) {
    std::vector<Scalar> operands;
    for (const Value operand : op.operands) {
      const std::optional<Scalar> value = value_of(operand);
      if (!value) return;
      operands.push_back(*value);
    }
    known_.emplace(op.result(), evaluate(op.scalar_op, op.result()->element(), operands));
  }

  const Region& body_;
  std::vector<std::optional<Scalar>> state_;
  std::unordered_map<Value, Scalar> known_;
};

}  // namespace

std::optional<int> rounds_to_unroll(const Op& loop, const Values& initial) {
  const std::int64_t most = most_rounds_for(loop.regions[0], initial);
  Simulation simulation(loop.regions[0], initial);
  for (int round = 0; most != 0 && round <= most; ++round) {
    const std::optional<Scalar> test = simulation.run_round();
    if (!test) break;
    if (test->bits == 0) return round;
  }
  return std::nullopt;
}

std::vector<std::int64_t> count_distinct_values(const Op& loop, const Values& scalars) {
  std::vector<std::int64_t> counts(scalars.size());
  if (scalars.empty()) return counts;
  // Many arrays share one index.
  std::map<std::uint32_t, std::pair<Value, std::unordered_set<std::uint64_t>>> seen;
  for (const Value scalar : scalars) seen[scalar->id].first = scalar;
  Simulation simulation(loop.regions[0], loop.operands);
  for (std::size_t steps = 0; steps < most_simulated_steps; steps += loop.regions[0].ops.size()) {
    const std::optional<Scalar> test = simulation.run_round();
    if (!test) break;
    if (test->bits == 0) {
      for (auto&& [count, scalar] : std::views::zip(counts, scalars))
        count = std::ssize(seen[scalar->id].second);
      break;
    }
    for (auto& [scalar, values] : seen | std::views::values) {
      if (const std::optional<Scalar> value = simulation.value_of(scalar))
        values.insert(value->bits);
    }
  }
  return counts;
}

}  // namespace pjrun::passes
