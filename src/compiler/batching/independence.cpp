#include "compiler/batching/independence.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

namespace pjrun::batching {
namespace {

using namespace ir;

/// Gathers the reads of an op with regions.
class RegionReads {
 public:
  RegionReads(const Op& op, const BatchAxes& axes) : axes_(axes) {
    if (op.opcode == Opcode::branch) add({op.operands[0], shared_by_all});
    for (const Region& region : op.regions) {
      for (const auto [initial, argument, result] :
           std::views::zip(op.operands, region.arguments, op.results)) {
        is_independent_ &= axes[argument] == axes[result];
        add({initial, axes[result]});
      }
      visit(op, region);
    }
  }

  std::optional<Reads> finish() && {
    return is_independent_ ? std::optional(std::move(reads_)) : std::nullopt;
  }

 private:
  void visit(const Op& owner, const Region& region) {
    inside_.insert_range(region.arguments);
    const Value tests = owner.opcode == Opcode::loop ? tests_of_entries(owner, axes_) : nullptr;
    // The answer for the whole batch is not there for any other reader.
    if (tests != nullptr) whole_test_ = test_of(owner).operands[0];
    for (const Op* op : region.ops) {
      if (!is_independent_) return;
      if (op->opcode == Opcode::continue_if) {
        add(tests != nullptr ? Read{tests, 0} : Read{op->operands[0], shared_by_all});
      } else if (!is_rewritten_by_readers(*op) &&
                 !std::ranges::contains(op->results, whole_test_)) {
        const std::optional<Reads> reads = independent_reads(*op, axes_);
        is_independent_ &= reads.has_value();
        for (const Read read : reads.value_or(Reads())) add(read);
        inside_.insert_range(op->results);
      }
    }
    for (const auto [value, result] : std::views::zip(region.results, owner.results))
      add({value, axes_[result]});
  }

  void add(Read read) {
    const auto [source, axis] = in_source(read);
    if (source == whole_test_) {
      is_independent_ = false;
    } else if (inside_.contains(source)) {
      is_independent_ &= axis == axes_[source];
    } else {
      reads_.push_back(read);
    }
  }

  const BatchAxes& axes_;
  std::unordered_set<Value> inside_;
  Value whole_test_ = nullptr;
  Reads reads_;
  bool is_independent_ = true;
};

}  // namespace

Value tests_of_entries(const Op& loop, const BatchAxes& axes) {
  const Value test = test_of(loop).operands[0];
  if (!test->is(Opcode::reduce)) return nullptr;
  const Op& any = *test->definition;
  const Value tests = any.operands[0];
  if (reorderable_op(*any.combiner) != ScalarOp::bit_or ||
      splat_of(any.operands[1]) != Scalar{ElementType::boolean, 0} ||
      tests->shape() != Shape{axes.size})
    return nullptr;
  const Region& body = loop.regions[0];
  for (const auto [before, after] : std::views::zip(body.arguments, body.results)) {
    if (!after->is(Opcode::elementwise) || axes[before] == shared_by_all) return nullptr;
    const Op& choice = *after->definition;
    if (choice.scalar_op != ScalarOp::select || choice.operands[2] != before) return nullptr;
    const auto [mask, axis] = in_source({choice.operands[0], axes[before]});
    if (mask != tests || axis != 0) return nullptr;
  }
  return tests;
}

std::optional<Reads> independent_reads(const Op& op, const BatchAxes& axes) {
  if (!op.regions.empty()) return RegionReads(op, axes).finish();
  const auto differs = [&](Value result) { return axes[result] != axes[op.result()]; };
  if (op.results.empty() || std::ranges::any_of(op.results, differs)) return std::nullopt;
  return reads_along(op, axes[op.result()]);
}

}  // namespace pjrun::batching
