#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "compiler/passes/passes.h"
#include "compiler/passes/unrolling.h"

// These copies make every overwrite safe. plan_buffers removes those that are not needed.

namespace pjrun::passes {
namespace {

using namespace ir;

class CopyInserter {
 public:
  explicit CopyInserter(Function& function)
      : function_(function),
        is_overwritten_(function.value_count()),
        is_indexed_(function.value_count()) {
    walk(function.body, [&](const Op& op) {
      if (op.opcode == Opcode::gather && op.is_unrolled) is_indexed_[op.operands[0]->id] = true;
      if (op.opcode != Opcode::scatter && op.opcode != Opcode::loop) return;
      for (const auto [target, result] : std::views::zip(op.operands, op.results)) {
        if (result->in_memory()) is_overwritten_[underlying(target)->id] = true;
      }
    });
    visit(function.body, [&](Values& results) { copy_results(results); });
  }

 private:
  Value append(Opcode opcode, Value operand, const Type& type, bool is_unrolled) {
    Op& op = function_.add_op({.opcode = opcode, .operands = {operand}, .is_unrolled = is_unrolled},
                              {type});
    op.result()->home = is_unrolled ? Home::registers : Home::memory;
    op.result()->lanes = operand->lanes;
    ops_->push_back(&op);
    return op.result();
  }

  /// A view of a whole buffer, in order, is that buffer.
  Value as_reshape_if_whole(Value value) {
    const Value source = source_of(value);
    const bool is_whole = value != source && source->home == Home::memory &&
                          keeps_order(value->definition->map, source->shape(), value->shape());
    return is_whole ? append(Opcode::reshape, source, value->type, false) : value;
  }

  Value copy(Value value) {
    value = as_reshape_if_whole(value);
    const bool is_small_and_fused =
        value->home == Home::fused && value->count() <= most_copied_in_registers;
    return append(Opcode::copy, value, value->type, value->in_registers() || is_small_and_fused);
  }

  /// For a buffer that has that many lanes.
  Value copy(Value value, int lanes) {
    value = copy(value);
    value->lanes = lanes;
    return value;
  }

  /// The value as something that has an address.
  Value with_buffer(Value value) {
    value = as_reshape_if_whole(value);
    return value->home != Home::fused || is_table(value) ? value : copy(value);
  }

  /// Fused into a later op, a read of a small part would keep the whole of the old array alive.
  bool reads_part_of_overwritten(const Op& op) const {
    if (op.opcode != Opcode::view && (op.opcode != Opcode::gather || op.is_unrolled)) return false;
    const Value array = underlying(op.operands[0]);
    return array->id < is_overwritten_.size() && is_overwritten_[array->id] && array->in_memory() &&
           4 * op.result()->count() <= array->count();
  }

  /// An unrolled gather needs an address to index from.
  bool is_indexed_iota(const Op& op) const {
    return op.results.size() == 1 && is_indexed_[op.result()->id] &&
           source_of(op.result())->is(Opcode::iota);
  }

  void substitute(Values& values) const {
    for (Value& value : values) {
      if (const auto entry = early_reads_.find(value); entry != early_reads_.end())
        value = entry->second;
    }
  }

  template <class Finish>
  void visit(Region& region, const Finish& finish) {
    std::vector<Op*> ops;
    std::vector<Op*>* const outer = std::exchange(ops_, &ops);
    for (Op* op : region.ops) {
      substitute(op->operands);
      prepare(*op);
      ops.push_back(op);
      if (reads_part_of_overwritten(*op) || is_indexed_iota(*op))
        early_reads_.emplace(op->result(), copy(op->result()));
    }
    substitute(region.results);
    finish(region.results);
    region.ops = std::move(ops);
    ops_ = outer;
  }

  /// One that is in registers is stored as soon as it is ready, so that it does not wait in one.
  void copy_results(Values& results) {
    const std::vector<Op*> ops = std::exchange(*ops_, {});
    // Null stands for the end.
    std::unordered_map<const Op*, std::vector<Value*>> due_after;
    for (Value& result : results)
      due_after[result->in_registers() ? result->definition : nullptr].push_back(&result);
    const auto copy_those_after = [&](const Op* op) {
      if (const auto due = due_after.find(op); due != due_after.end()) {
        for (Value* result : due->second) *result = copy(*result, function_.lanes);
      }
    };
    for (Op* op : ops) copy_those_after(ops_->emplace_back(op));
    copy_those_after(nullptr);
  }

  /// Copies each value that stands for a result of the op that is in memory.
  void copy_for_results(const Op& op, Values& values) {
    for (auto&& [value, result] : std::views::zip(values, op.results)) {
      if (result->in_memory()) value = copy(value, result->lanes);
    }
  }

  /// A loop's next values may be its present ones in another order. All are read before any is
  /// replaced.
  void read_next_values(const Op& loop, Values& values) {
    for (auto&& [value, result] : std::views::zip(values, loop.results)) {
      if (result->in_memory()) {
        value = copy(value);
      } else if (source_of(value)->in_memory()) {
        value = append(Opcode::copy, value, value->type, /*is_unrolled=*/true);
      }
    }
  }

  void prepare(Op& op) {
    if (op.opcode == Opcode::scatter || op.opcode == Opcode::loop)
      copy_for_results(op, op.operands);
    if (op.opcode == Opcode::reshape && !op.is_unrolled)
      op.operands[0] = with_buffer(op.operands[0]);
    if (op.opcode == Opcode::custom_call) {
      for (std::size_t i = 0; i < op.operands.size(); ++i) {
        const bool is_aliased = std::ranges::contains(op.call->aliases, i);
        op.operands[i] = is_aliased ? copy(op.operands[i]) : with_buffer(op.operands[i]);
      }
    }
    for (std::size_t i = 0; op.batch && i < op.operands.size(); ++i) {
      // A map copies its entries out of any view by itself.
      const Value source = source_of(op.operands[i]);
      if (op.batch->operand_axes[i] == shared_by_all ||
          (source->home == Home::fused && !is_table(source)))
        op.operands[i] = with_buffer(op.operands[i]);
    }
    for (Region& region : op.regions) {
      visit(region, [&](Values& results) {
        if (op.opcode == Opcode::loop) read_next_values(op, results);
        copy_for_results(op, results);
      });
    }
  }

  Function& function_;
  std::vector<bool> is_overwritten_;
  std::vector<bool> is_indexed_;
  std::unordered_map<Value, Value> early_reads_;
  std::vector<Op*>* ops_ = nullptr;
};

}  // namespace

void insert_copies(Function& function, const CpuTarget& /*target*/) {
  const CopyInserter inserter(function);
  remove_dead_code(function);
}

}  // namespace pjrun::passes
