#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "compiler/passes/passes.h"

namespace pjrun::passes {
namespace {

using namespace ir;

class DeadCodeRemover {
 public:
  explicit DeadCodeRemover(Function& function)
      : is_live_(function.value_count()), slots_(function.value_count()) {
    note_slots_and_effects(function.body);
    need(function.body.results);
    while (!pending_.empty()) {
      const Value value = pending_.back();
      pending_.pop_back();
      follow(value);
    }
    sweep(function.body);
  }

 private:
  /// Which of the values of a loop or a branch this is.
  struct Slot {
    const Op* op = nullptr;
    std::size_t index = 0;
  };

  /// Returns whether the region has a side effect.
  bool note_slots_and_effects(const Region& region) {
    bool any_effect = false;
    for (const Op* op : region.ops) {
      bool has_effect = op->call && op->call->has_side_effect;
      for (const Region& inner : op->regions) {
        has_effect |= note_slots_and_effects(inner);
        for (const Values* values : {&inner.arguments, &op->results}) {
          for (std::size_t i = 0; i < values->size(); ++i) slots_[(*values)[i]->id] = {op, i};
        }
      }
      if (has_effect) need(*op);
      any_effect |= has_effect;
    }
    return any_effect;
  }

  void need(const Values& values) {
    for (const Value value : values) {
      if (!is_live_[value->id]) pending_.push_back(value);
      is_live_[value->id] = true;
    }
  }

  void need(const Op& op) {
    if (!live_ops_.insert(&op).second) return;
    if (op.opcode != Opcode::loop) return need(op.operands);
    need(test_of(op));
  }

  void follow(Value value) {
    const auto [op, index] = slots_[value->id];
    if (op == nullptr) {
      if (value->definition != nullptr) need(*value->definition);
      return;
    }
    need(*op);
    for (const Region& region : op->regions) need({region.results[index]});
    if (op->opcode == Opcode::loop)
      need({op->operands[index], op->regions[0].arguments[index], op->results[index]});
  }

  void sweep(Region& region) {
    std::erase_if(region.ops, [&](const Op* op) { return !live_ops_.contains(op); });
    for (Op* op : region.ops) {
      if (op->regions.empty()) continue;
      const Values results = op->results;
      const auto drop_dead = [&](Values& values) {
        Values kept;
        for (const auto [value, result] : std::views::zip(values, results)) {
          if (is_live_[result->id]) kept.push_back(value);
        }
        values = std::move(kept);
      };
      for (Region& inner : op->regions) {
        drop_dead(inner.arguments);
        drop_dead(inner.results);
        sweep(inner);
      }
      if (op->opcode == Opcode::loop) drop_dead(op->operands);
      drop_dead(op->results);
    }
  }

  std::vector<bool> is_live_;
  std::vector<Slot> slots_;
  std::unordered_set<const Op*> live_ops_;
  Values pending_;
};

}  // namespace

void remove_dead_code(Function& function) { const DeadCodeRemover remover(function); }

}  // namespace pjrun::passes
