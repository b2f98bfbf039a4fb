#include "compiler/passes/trip_count.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

namespace pjrun::passes {
namespace {

using namespace ir;

constexpr std::int64_t most_unrolled_rounds = 16;
// Roughly, in vector instructions.
constexpr std::int64_t most_unrolled_size = 300;

/// Zero if the body has a side effect, which its test might have once more than the rest.
std::int64_t most_rounds_for(const Region& body) {
  std::int64_t size = 1;
  bool has_side_effect = false;
  walk(body, [&](const Op& op) {
    has_side_effect |= op.call && op.call->has_side_effect;
    if (!op.regions.empty()) size += most_unrolled_size;
    if (op.opcode == Opcode::view || op.opcode == Opcode::reshape || op.results.empty()) return;
    size += std::min(1 + op.domain()->count() / 8, most_unrolled_size);
  });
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

 private:
  std::optional<Scalar> value_of(Value value) const {
    const auto entry = known_.find(value);
    return entry == known_.end() ? splat_of(value) : entry->second;
  }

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
  const std::int64_t most = most_rounds_for(loop.regions[0]);
  Simulation simulation(loop.regions[0], initial);
  for (int round = 0; most != 0 && round <= most; ++round) {
    const std::optional<Scalar> test = simulation.run_round();
    if (!test) break;
    if (test->bits == 0) return round;
  }
  return std::nullopt;
}

}  // namespace pjrun::passes
