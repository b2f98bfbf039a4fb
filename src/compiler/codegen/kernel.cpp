#include "compiler/codegen/kernel.h"

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>

#include "compiler/codegen/tile.h"
#include "compiler/lir/shuffles.h"

namespace pjrun::codegen {
namespace {

using lir::Id;
using Ids = std::vector<Id>;

// Adding 512 equal float32 values one by one errs by 4e-6. A longer sum is a sum of shorter ones.
constexpr std::int64_t longest_chain = 512;
constexpr std::int64_t steps_in_a_partial_sum = 256;
// In nodes, over all the cells and steps.
constexpr std::int64_t most_unrolled_nodes = 200;
// With fewer independent accumulators than this, the processor waits for each in turn.
constexpr std::size_t fewest_accumulators = 8;

struct BitOrder {
  ScalarOp op;
  ElementType type;
};

// One of these finds the greatest float: the first if it is positive or a positive NaN, the second
// if it is negative, and the third if it is a negative NaN.
constexpr std::array<BitOrder, 3> bit_orders = {{{ScalarOp::maximum, ElementType::int32},
                                                 {ScalarOp::minimum, ElementType::uint32},
                                                 {ScalarOp::maximum, ElementType::uint32}}};

Ids buffers_of(const LoopNest& nest, const Schedule& schedule, lir::Builder& builder) {
  Ids buffers;
  for (std::size_t i = 0; i < nest.buffer_count; ++i) {
    buffers.push_back(
        schedule.parallel_axis == no_axis
            ? builder.parameter(i)
            : builder.load(lir::pointer_type, builder.parameter(0),
                           static_cast<std::int64_t>(i) * lir::pointer_type.element_bytes(),
                           {.is_read_only = true}));
  }
  return buffers;
}

class KernelWriter {
 public:
  KernelWriter(const LoopNest& nest, const Schedule& schedule, lir::Function& function)
      : nest_(nest),
        schedule_(schedule),
        builder_(function, /*hoists=*/true),
        tile_(nest, schedule, builder_, buffers_of(nest, schedule, builder_)) {
    for (const NestResult& result : nest.results) {
      values_.push_back(result.value);
      initial_.push_back(result.initial);
    }
    for (std::size_t axis = nest.kept_axes; axis < nest.rank(); ++axis) {
      if (axis != schedule.vector_axis) reduced_axes_.push_back(axis);
    }
    if (has_lanes_to_combine()) reduced_axes_.push_back(schedule.vector_axis);
    for (int row = 0; row < schedule.rows; ++row) {
      for (std::int64_t vector = 0; vector < schedule.vectors; ++vector) {
        // The last vector of a short row overlaps the one before it.
        const std::int64_t last = has_lanes_to_combine() || schedule.vector_axis == no_axis
                                      ? INT64_MAX
                                      : nest.extents[schedule.vector_axis] - schedule.lanes;
        cells_.push_back({row, std::min(vector * schedule.lanes, last), schedule.lanes});
      }
    }
    write_kept_loops(0, cells_);
  }

 private:
  /// For each cell, the accumulator of each result.
  using Accumulators = std::vector<Ids>;

  bool has_lanes_to_combine() const {
    return schedule_.vector_axis != no_axis && schedule_.vector_axis >= nest_.kept_axes;
  }

  Id times(Id index, std::int64_t factor) {
    return builder_.apply(ScalarOp::multiply, {index, builder_.index(factor)});
  }
  Id bitcast(Id x, ElementType type) { return builder_.apply(ScalarOp::bitcast, {x}, type); }
  Id plus(Id a, Id b) { return builder_.apply(ScalarOp::add, {a, b}); }

  void write_kept_loops(std::size_t axis, const std::vector<Cell>& cells) {
    if (axis == nest_.kept_axes)
      return nest_.is_reduction ? write_reduction() : write_stores(cells);
    const std::int64_t extent = nest_.extents[axis];
    const std::int64_t size = schedule_.tile_size(nest_, axis);
    // The last tile is moved back to end with the axis, if steps may run twice.
    const bool has_remainder = extent % size != 0 && nest_.updates_targets();
    const bool is_parallel = axis == schedule_.parallel_axis;
    const Id start = is_parallel ? builder_.parameter(1) : builder_.index(0);
    const Id end =
        is_parallel ? builder_.parameter(2)
                    : builder_.index(schedule_.tile_count(nest_, axis) - (has_remainder ? 1 : 0));
    builder_.for_range(start, end, [&](Id tile) {
      Id& index = tile_.indices[axis] = times(tile, size);
      if (extent % size != 0 && !has_remainder)
        index = builder_.apply(ScalarOp::minimum, {index, builder_.index(extent - size)});
      write_kept_loops(axis + 1, cells);
    });
    if (!has_remainder) return;
    tile_.indices[axis] = builder_.index(extent - extent % size);
    write_kept_loops(axis + 1, {{0, 0, static_cast<int>(extent % size)}});
  }

  void store(const Cell& cell, const Ids& values, std::size_t axis) {
    for (const auto [result, value] : std::views::zip(nest_.results, values))
      tile_.store(result.target, cell, value, axis);
  }

  void write_stores(const std::vector<Cell>& cells) {
    for (const Cell& cell : cells) store(cell, tile_.compute(values_, cell), schedule_.vector_axis);
  }

  Accumulators starting_from(Ids values) {
    for (Id& value : values) value = builder_.splat(value, schedule_.lanes);
    return {cells_.size(), values};
  }

  Id identity() {
    return builder_.constant(ir::identity_of(*nest_.combine, nest_.nodes[values_[0]].type).value());
  }

  Id combine(Id a, Id b) { return builder_.apply(*nest_.combine, {a, b}); }

  void write_reduction() {
    const Ids initial = tile_.compute(initial_, {0, 0, 1});
    Accumulators totals = starting_from(has_lanes_to_combine() ? Ids{identity()} : initial);
    schedule_.compares_bits ? reduce_by_bits(totals) : reduce_from(0, totals);
    if (!has_lanes_to_combine()) {
      for (const auto& [cell, values] : std::views::zip(cells_, totals))
        store(cell, values, schedule_.vector_axis);
      return;
    }
    Ids rows;
    for (const auto& row : totals | std::views::chunk(schedule_.vectors)) {
      Ids parts = row | std::views::join | std::ranges::to<Ids>();
      for (std::size_t i = 0; i + 1 < parts.size(); i += 2)
        parts.push_back(combine(parts[i], parts[i + 1]));
      rows.push_back(parts.back());
    }
    const Id total = combine_lanes(builder_, *nest_.combine, rows);
    store({0, 0, schedule_.rows}, {builder_.accumulate(*nest_.combine, initial[0], total)},
          schedule_.row_axis);
  }

  void reduce_by_bits(Accumulators& totals) {
    for (Ids& total : totals) {
      const Id start = total[0];
      total.clear();
      for (const BitOrder order : bit_orders) total.push_back(bitcast(start, order.type));
    }
    reduce_from(0, totals);
    for (Ids& total : totals) {
      const Id are_all_negative =
          builder_.apply(ScalarOp::less, {total[0], builder_.constant({ElementType::int32, 0})});
      for (Id& bits : total) bits = bitcast(bits, ElementType::float32);
      total = {combine(builder_.apply(ScalarOp::select, {are_all_negative, total[1], total[0]}),
                       total[2])};
    }
  }

  void add_term(const Cell& cell, Ids& accumulators) {
    const Ids values = tile_.compute(values_, cell, accumulators);
    if (!nest_.combine) {
      for (auto&& [accumulator, value] : std::views::zip(accumulators, values))
        accumulator = builder_.splat(value, cell.lanes);
      return;
    }
    Id term = builder_.splat(values[0], cell.lanes);
    if (cell.lanes < schedule_.lanes) {
      std::vector<lir::Lane> lanes(schedule_.lanes, {identity()});
      for (int lane = 0; lane < cell.lanes; ++lane) lanes[lane] = {term, lane};
      term = assemble(builder_, lanes);
    }
    if (!schedule_.compares_bits) {
      accumulators[0] = builder_.accumulate(*nest_.combine, accumulators[0], term);
      return;
    }
    for (auto&& [extreme, order] : std::views::zip(accumulators, bit_orders))
      extreme = builder_.apply(order.op, {extreme, bitcast(term, order.type)});
  }

  std::int64_t step_size(std::size_t axis) const {
    return axis == schedule_.vector_axis ? schedule_.lanes * schedule_.vectors : 1;
  }

  /// How many terms an accumulator takes in these loops.
  std::int64_t steps_from(std::size_t level) const {
    std::int64_t steps = 1;
    for (const std::size_t axis : reduced_axes_ | std::views::drop(level))
      steps *= (nest_.extents[axis] + step_size(axis) - 1) / step_size(axis);
    return steps;
  }

  void reduce_from(std::size_t level, Accumulators& totals) {
    if (level == reduced_axes_.size()) {
      for (auto&& [cell, accumulators] : std::views::zip(cells_, totals))
        add_term(cell, accumulators);
      return;
    }
    const std::size_t axis = reduced_axes_[level];
    const std::int64_t extent = nest_.extents[axis];
    reduce_steps(level, builder_.index(0), extent / step_size(axis), totals);
    const std::int64_t rest = extent % step_size(axis);
    tile_.indices[axis] = builder_.index(extent - rest);
    for (auto&& [cell, accumulators] : std::views::zip(cells_, totals)) {
      if (cell.column < rest && axis == schedule_.vector_axis)
        add_term({cell.row, cell.column,
                  static_cast<int>(std::min<std::int64_t>(cell.lanes, rest - cell.column))},
                 accumulators);
    }
  }

  /// Runs `count` steps of one reduced loop, from step `first`.
  void reduce_steps(std::size_t level, Id first, std::int64_t count, Accumulators& totals) {
    const std::size_t axis = reduced_axes_[level];
    const std::int64_t inner = steps_from(level + 1);
    const bool rounds =
        nest_.combine == ScalarOp::add && ir::is_float(nest_.nodes[values_[0]].type);
    if (count > 1 && rounds && count * inner > longest_chain)
      return sum_in_parts(level, first, count, totals);
    const auto step = [&](Id i, Accumulators& now) {
      tile_.indices[axis] = times(plus(first, i), step_size(axis));
      reduce_from(level + 1, now);
    };
    if (const auto chains =
            static_cast<std::int64_t>(std::bit_floor(fewest_accumulators / cells_.size()));
        chains > 1 && nest_.combine && !schedule_.compares_bits && !has_lanes_to_combine() &&
        inner == 1 && count >= 3 * chains &&
        chains * std::ssize(cells_) * std::ssize(nest_.nodes) <= most_unrolled_nodes)
      return take_turns(chains, count, totals, step);
    if (count > 1 &&
        count * inner > most_unrolled_nodes / std::ssize(cells_) / std::ssize(nest_.nodes))
      return carry(count, totals, step);
    for (std::int64_t i = 0; i < count; ++i) step(builder_.index(i), totals);
  }

  /// Deals the steps out to several sets of accumulators, and combines those at the end.
  void take_turns(std::int64_t chains, std::int64_t count, Accumulators& totals,
                  const std::function<void(Id, Accumulators&)>& step) {
    const auto cells = std::ssize(cells_);
    Accumulators all = totals;
    for (std::int64_t chain = 1; chain < chains; ++chain)
      all.append_range(starting_from({identity()}));
    const auto take_steps = [&](Id first, std::int64_t steps, Accumulators& now) {
      for (std::int64_t chain = 0; chain < steps; ++chain) {
        Accumulators own(now.begin() + chain * cells, now.begin() + (chain + 1) * cells);
        step(plus(first, builder_.index(chain)), own);
        std::ranges::copy(own, now.begin() + chain * cells);
      }
    };
    carry(count / chains, all,
          [&](Id i, Accumulators& now) { take_steps(times(i, chains), chains, now); });
    take_steps(builder_.index(count - count % chains), count % chains, all);
    for (std::int64_t size = std::ssize(all) / 2; size >= cells; size /= 2) {
      for (std::int64_t i = 0; i < size; ++i) all[i][0] = combine(all[i][0], all[i + size][0]);
    }
    totals.assign(all.begin(), all.begin() + cells);
  }

  void sum_in_parts(std::size_t level, Id first, std::int64_t count, Accumulators& totals) {
    std::int64_t length = std::max<std::int64_t>(steps_in_a_partial_sum / steps_from(level + 1), 1);
    while (count / length > longest_chain) length *= steps_in_a_partial_sum;
    const auto add_part = [&](Id start, std::int64_t steps, Accumulators& now) {
      Accumulators part = starting_from({identity()});
      reduce_steps(level, plus(first, start), steps, part);
      for (auto&& [total, sum] : std::views::zip(now, part)) total[0] = combine(total[0], sum[0]);
    };
    carry(count / length, totals,
          [&](Id i, Accumulators& now) { add_part(times(i, length), length, now); });
    if (count % length != 0)
      add_part(builder_.index(count - count % length), count % length, totals);
  }

  /// A loop that takes the accumulators through each of its rounds.
  void carry(std::int64_t count, Accumulators& totals,
             const std::function<void(Id, Accumulators&)>& body) {
    const auto all = totals | std::views::join;
    Ids variables;
    for (const Id value : all)
      builder_.write(variables.emplace_back(builder_.variable(builder_.type_of(value))), value);
    const auto read_all = [&] {
      for (auto&& [value, variable] : std::views::zip(all, variables))
        value = builder_.read(variable);
    };
    builder_.for_range(builder_.index(0), builder_.index(count), [&](Id i) {
      read_all();
      body(i, totals);
      for (const auto [value, variable] : std::views::zip(all, variables))
        builder_.write(variable, value);
    });
    read_all();
  }

  const LoopNest& nest_;
  const Schedule& schedule_;
  lir::Builder builder_;
  TileWriter tile_;
  std::vector<NodeId> values_;
  std::vector<NodeId> initial_;
  /// In the order of their loops.
  std::vector<std::size_t> reduced_axes_;
  std::vector<Cell> cells_;
};

}  // namespace

lir::Function write_kernel(std::string name, const LoopNest& nest, const Schedule& schedule) {
  lir::Function function = {std::move(name), std::vector(nest.buffer_count, lir::pointer_type),
                            true};
  if (schedule.parallel_axis != no_axis)
    function.parameters = {lir::pointer_type, lir::index_type, lir::index_type};
  const KernelWriter writer(nest, schedule, function);
  remove_dead_code(function);
  return function;
}

}  // namespace pjrun::codegen
