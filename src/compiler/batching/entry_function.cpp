#include "compiler/batching/entry_function.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "compiler/batching/independence.h"
#include "compiler/ir/builder.h"

namespace pjrun::batching {
namespace {

using namespace ir;

IndexMap without_axes(IndexMap map, std::int64_t of_source, std::int64_t of_domain) {
  for (Affine& index : map) index.strides = without(index.strides, of_domain);
  return without(std::move(map), of_source);
}

/// Where an axis is once another is left out.
std::int64_t renumbered(std::int64_t axis, std::int64_t left_out) {
  return left_out != shared_by_all && left_out < axis ? axis - 1 : axis;
}

/// The first entry of a constant, if all its entries are the same.
std::optional<std::string> common_entry(Value constant, std::int64_t axis) {
  const std::string_view bytes = constant->definition->literal.view();
  const std::size_t run =
      row_major_strides(constant->shape())[axis] * constant->type.element_bytes();
  const std::size_t all_runs = run * constant->shape()[axis];
  std::string entry;
  for (std::size_t start = 0; start < bytes.size(); start += all_runs) {
    if (bytes.substr(start, all_runs - run) != bytes.substr(start + run, all_runs - run))
      return std::nullopt;
    entry += bytes.substr(start, run);
  }
  return entry;
}

class EntryWriter {
 public:
  EntryWriter(const Stage& stage, const BatchAxes& axes, MappedFunction& written)
      : axes_(axes), inputs_(written.inputs), builder_(written.function) {
    for (const Op* op : stage.mapped) write(*op);
    written.function.body.results = entries_of(stage.outputs, stage.outputs);
  }

 private:
  static Type type_of(Read read) {
    return {read.value->element(), without(read.value->shape(), read.axis)};
  }

  Value input(Read read) {
    Value& known = known_[{read.value->id, read.axis}];
    if (known == nullptr) {
      inputs_.push_back(read);
      known = builder_.add_argument(type_of(read));
    }
    return known;
  }

  Value entry_of_view(Read read) {
    const Read source = in_source(read);
    const bool is_known = known_.contains({source.value->id, source.axis});
    if (source.axis == irregular || (source.axis != shared_by_all && !is_known &&
                                     is_small_part(read.value, source.value, axes_)))
      return input(read);
    return builder_.view(entry_of(source), type_of(read).shape,
                         without_axes(read.value->definition->map, source.axis, read.axis));
  }

  Value entry_of(Read read) {
    const auto [value, axis] = read;
    if (const auto known = known_.find({value->id, axis}); known != known_.end())
      return known->second;
    if (value->is(Opcode::view)) return entry_of_view(read);
    if (value->is(Opcode::iota) && value->definition->axis != axis)
      return builder_.iota(type_of(read), renumbered(value->definition->axis, axis));
    if (value->is(Opcode::constant)) {
      if (axis == shared_by_all || splat_of(value) || value->count() == 0)
        return builder_.constant(type_of(read), value->definition->literal);
      if (std::optional<std::string> entry = common_entry(value, axis))
        return builder_.constant(type_of(read), SharedBytes(std::move(*entry)));
    }
    return input(read);
  }

  /// Along the axes that the models have.
  Values entries_of(const Values& values, const Values& models) {
    Values entries;
    for (const auto [value, model] : std::views::zip(values, models))
      entries.push_back(entry_of({value, axes_[model]}));
    return entries;
  }

  void define(const Values& values, const Values& entries) {
    for (const auto [value, entry] : std::views::zip(values, entries))
      known_[{value->id, axes_[value]}] = entry;
  }

  Values write_region(const Op& owner, const Region& region) {
    const Value tests = owner.opcode == Opcode::loop ? tests_of_entries(owner, axes_) : nullptr;
    const Value whole_test = tests != nullptr ? test_of(owner).operands[0] : nullptr;
    for (const Op* op : region.ops) {
      if (op->opcode == Opcode::continue_if) {
        builder_.continue_if(
            entry_of(tests != nullptr ? Read{tests, 0} : Read{op->operands[0], shared_by_all}));
      } else if (!is_rewritten_by_readers(*op) && !std::ranges::contains(op->results, whole_test)) {
        write(*op);
      }
    }
    return entries_of(region.results, owner.results);
  }

  Values write_plain(const Op& old) {
    const std::int64_t axis = axes_[old.result()];
    const Reads reads = reads_along(old, axis).value();
    Op op = {.opcode = old.opcode, .scalar_op = old.scalar_op, .combiner = old.combiner};
    for (const Read read : reads) op.operands.push_back(entry_of(read));
    if (old.opcode == Opcode::concatenate) op.axis = renumbered(old.axis, axis);
    if (old.opcode == Opcode::gather || old.opcode == Opcode::scatter) {
      op.map = without_axes(old.map, reads[0].axis, reads.back().axis);
      for (const std::int64_t along : old.offset_axes)
        op.offset_axes.push_back(renumbered(along, reads[0].axis));
    }
    std::vector<Type> types;
    for (const Value result : old.results) types.push_back(type_of({result, axis}));
    return builder_.add(std::move(op), std::move(types));
  }

  void write(const Op& op) {
    builder_.origin = op.origin;
    if (op.opcode == Opcode::loop) {
      define(op.results,
             builder_.loop(entries_of(op.operands, op.results), [&](const Values& carried) {
               define(op.regions[0].arguments, carried);
               return write_region(op, op.regions[0]);
             }));
    } else if (op.opcode == Opcode::branch) {
      define(op.results,
             builder_.branch(entry_of({op.operands[0], shared_by_all}), op.regions.size(),
                             [&](std::size_t i) { return write_region(op, op.regions[i]); }));
    } else {
      define(op.results, write_plain(op));
    }
  }

  const BatchAxes& axes_;
  Reads& inputs_;
  Builder builder_;
  std::map<std::pair<std::uint32_t, std::int64_t>, Value> known_;
};

}  // namespace

MappedFunction write_entry_function(const Stage& stage, const BatchAxes& axes) {
  MappedFunction written;
  const EntryWriter writer(stage, axes, written);
  return written;
}

}  // namespace pjrun::batching
