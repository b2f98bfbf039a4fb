#include <algorithm>
#include <ranges>

#include "compiler/batching/batching.h"
#include "compiler/batching/entry_function.h"
#include "compiler/batching/independence.h"
#include "compiler/ir/builder.h"
#include "compiler/passes/passes.h"
#include "stablehlo/rewrite/small_linear_algebra.h"

// Between maps, an array has the batch's axis last, so that a vector of entries is one load.

namespace pjrun::batching {
namespace {

using namespace ir;

/// The order of axes that has this one last.
Shape with_last(std::size_t rank, std::int64_t axis) {
  Shape order = without(first_axes(rank), axis);
  if (axis != shared_by_all) order.push_back(axis);
  return order;
}

class StageWriter {
 public:
  StageWriter(const Function& old, const BatchAxes& axes, const Stages& stages, Function& fresh)
      : axes_(axes),
        stages_(stages),
        builder_(fresh),
        new_values_(old.value_count()),
        results_(old.body.results.begin(), old.body.results.end()) {
    for (const Value argument : old.body.arguments)
      new_values_[argument->id] = builder_.add_argument(argument->type);
    fresh.body.results = write_region(old.body);
  }

 private:
  Value translated(Value old) {
    return is_rewritten_by_readers(old) ? copy(*old->definition)[0] : new_values_[old->id];
  }

  Values translated(const Values& old) {
    Values values;
    for (const Value value : old) values.push_back(translated(value));
    return values;
  }

  void bind(const Values& old, const Values& fresh) {
    for (const auto [from, to] : std::views::zip(old, fresh)) new_values_[from->id] = to;
  }

  Value to_batch_last(Value x, std::int64_t axis) {
    return builder_.transpose(x, with_last(x->rank(), axis));
  }

  Value from_batch_last(Value x, const Shape& shape, std::int64_t axis) {
    return builder_.view(x, shape, map_axes(with_last(x->rank(), axis), x->rank()));
  }

  /// These take the axes and shapes from the models.
  Values to_batch_last(Values values, const Values& models) {
    for (auto&& [value, model] : std::views::zip(values, models))
      value = to_batch_last(value, axes_[model]);
    return values;
  }
  Values from_batch_last(Values values, const Values& models) {
    for (auto&& [value, model] : std::views::zip(values, models))
      value = from_batch_last(value, model->shape(), axes_[model]);
    return values;
  }

  Op with_new_operands(const Op& old) {
    Op op = old;
    op.operands = translated(old.operands);
    op.results.clear();
    return op;
  }

  Values copy(const Op& old) { return builder_.add(with_new_operands(old), types_of(old.results)); }

  /// In any other layout than its loop's, the update could not be in place.
  Values scatter_with_batch_last(const Op& old) {
    Op op = with_new_operands(old);
    const std::int64_t axis = axes_[old.result()];
    const Shape order = with_last(old.result()->rank(), axis);
    std::vector<Type> types;
    for (Value& target : op.operands | std::views::take(old.results.size()))
      types.push_back((target = to_batch_last(target, axis))->type);
    for (auto&& [index, from] : std::views::zip(op.map, order)) index = old.map[from];
    for (std::int64_t& along : op.offset_axes)
      along = std::ranges::find(order, along) - order.begin();
    Values results = builder_.add(std::move(op), std::move(types));
    for (Value& result : results) result = from_batch_last(result, old.result()->shape(), axis);
    return results;
  }

  Values write_with_regions(const Op& op) {
    const bool has_maps = stages_.contains(op.regions.data());
    const Values models = has_maps ? op.results : Values();
    const bool outer = std::exchange(keeps_batch_last_, has_maps);
    const auto write = [&](std::size_t i) {
      return to_batch_last(write_region(op.regions[i]), models);
    };
    const Values results =
        op.opcode == Opcode::branch
            ? builder_.branch(translated(op.operands[0]), op.regions.size(), write)
            : builder_.loop(to_batch_last(translated(op.operands), models),
                            [&](const Values& carried) {
                              bind(op.regions[0].arguments, from_batch_last(carried, models));
                              return write(0);
                            });
    keeps_batch_last_ = outer;
    return from_batch_last(results, models);
  }

  void write_plain(const Op& op) {
    if (is_rewritten_by_readers(op)) return;
    builder_.origin = op.origin;
    bind(op.results, !op.regions.empty() ? write_with_regions(op)
                     : op.opcode == Opcode::scatter && keeps_batch_last_
                         ? scatter_with_batch_last(op)
                         : copy(op));
  }

  void write_map(const Stage& stage) {
    auto [function, inputs] = write_entry_function(stage, axes_);
    passes::remove_dead_code(function);
    builder_.origin = stage.mapped.back()->origin;
    Op op = {.opcode = Opcode::map,
             .batch = std::make_shared<Batch>(std::move(function), axes_.size, stage.lanes,
                                              stage.is_long)};
    for (const Read input : inputs) {
      op.operands.push_back(translated(input.value));
      op.batch->operand_axes.push_back(input.axis);
    }
    const auto keeps_layout = [&](Value output) {
      return axes_[output] == shared_by_all || results_.contains(output);
    };
    std::vector<Type> types;
    for (const Value output : stage.outputs) {
      Type& type = types.emplace_back(output->type);
      if (!keeps_layout(output)) {
        type.shape = without(type.shape, axes_[output]);
        type.shape.push_back(axes_.size);
      }
      op.batch->result_axes.push_back(keeps_layout(output) ? axes_[output]
                                                           : std::ssize(type.shape) - 1);
    }
    const Values results = builder_.add(std::move(op), std::move(types));
    for (const auto [output, result] : std::views::zip(stage.outputs, results))
      new_values_[output->id] =
          keeps_layout(output) ? result : from_batch_last(result, output->shape(), axes_[output]);
  }

  Values write_region(const Region& region) {
    const auto stages = stages_.find(&region);
    if (stages == stages_.end()) {
      for (const Op* op : region.ops) write_plain(*op);
    } else {
      for (const Stage& stage : stages->second) {
        for (const Op* op : stage.plain) write_plain(*op);
        if (!stage.mapped.empty()) write_map(stage);
      }
    }
    return translated(region.results);
  }

  const BatchAxes& axes_;
  const Stages& stages_;
  Builder builder_;
  Values new_values_;
  std::unordered_set<Value> results_;
  bool keeps_batch_last_ = false;
};

}  // namespace

void map_batches(Function& function, const CpuTarget& target) {
  const std::optional<BatchAxes> axes =
      find_batch_axes(function, bytecode::smallest_batch_in_lanes);
  const Stages stages = axes ? plan_stages(function, *axes, target) : Stages();
  if (stages.empty()) return;
  Function fresh;
  const StageWriter writer(function, *axes, stages, fresh);
  function = std::move(fresh);
  passes::remove_dead_code(function);
}

}  // namespace pjrun::batching
