#include "compiler/batching/costs.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "compiler/batching/independence.h"

namespace pjrun::batching {
namespace {

using namespace ir;

// In elements of one entry.
constexpr std::int64_t most_steps_of_an_op = 1 << 16;
constexpr std::int64_t fewest_steps_of_a_large_matmul = 1 << 14;
constexpr std::int64_t most_carried_elements = 1 << 16;

constexpr double usual_rounds = 8;
constexpr double most_waste = 4;
// A block of entries stays in the nearest cache from round to round, and the whole batch does not.
constexpr double gain_in_a_loop = 1.5;
constexpr double least_gain = 1.25;
// For the whole batch. Less than this stays in registers as it is.
constexpr double least_mapped_cost = 400;
constexpr double least_shared_cost = 30'000;

/// A scan has a round for each row of the arrays that it goes through.
double rounds_of(const Op& op) {
  if (op.opcode != Opcode::loop) return 1;
  double rounds = usual_rounds;
  for (const Op* inner : op.regions[0].ops) {
    if (inner->offset_axes.size() == 1 && source_of(inner->offsets()[0])->count() == 1)
      rounds =
          std::max(rounds, static_cast<double>(inner->operands[0]->shape()[inner->offset_axes[0]]));
  }
  return rounds;
}

}  // namespace

Costs& Costs::operator+=(const Costs& other) {
  plain += other.plain;
  mapped += other.mapped;
  code += other.code;
  wide_code += other.wide_code;
  return *this;
}

bool CostModel::has_small_entries(const Op& op) const {
  if (op.regions.empty())
    return op.results.empty() || is_rewritten_by_readers(op) ||
           op.domain()->count() <= most_steps_of_an_op * axes_.size;
  const auto is_small = [&](Value result) {
    return result->count() <= most_carried_elements * axes_.size;
  };
  const auto has_small_ops = [&](const Region& region) {
    return std::ranges::all_of(region.ops,
                               [&](const Op* inner) { return has_small_entries(*inner); });
  };
  return std::ranges::all_of(op.results, is_small) &&
         std::ranges::all_of(op.regions, has_small_ops);
}

/// How many times more instructions the op takes than it would with full vectors.
double CostModel::waste_in(const Op& op) const {
  const Value domain = op.domain();
  const auto is_in_order = [](Value x) {
    return !x->is(Opcode::view) || source_of(x)->count() == 1 ||
           keeps_order(x->definition->map, source_of(x)->shape(), x->shape());
  };
  if (op.opcode == Opcode::reshape ||
      (op.opcode == Opcode::elementwise && std::ranges::all_of(op.operands, is_in_order)))
    return 1;
  const std::int64_t width =
      target_.vector_bytes / std::max<std::int64_t>(domain->type.element_bytes(), 4);
  double least = most_waste;
  for (std::size_t axis = 0; axis < domain->rank(); ++axis) {
    const auto is_along_axis = [&](Value x) {
      return x->shape() != domain->shape() || splat_of(x) ||
             std::abs(positions_in_source(x).strides[axis]) <= 1 ||
             // A kernel lays out a copy of what it reads many times.
             8 * source_of(x)->count() <= x->count();
    };
    const bool is_last =
        count_elements({domain->shape().begin() + axis + 1, domain->shape().end()}) == 1;
    const bool may_be_inner = is_last || op.opcode == Opcode::reduce || op.opcode == Opcode::dot;
    const std::int64_t size = domain->shape()[axis];
    const std::int64_t vectors = (size + width - 1) / width;
    if (may_be_inner && std::ranges::all_of(op.operands, is_along_axis))
      least = std::min(least, static_cast<double>(vectors * width) / static_cast<double>(size));
  }
  return least;
}

Costs CostModel::of(const Op& op) const {
  Costs costs;
  for (const Region& region : op.regions) {
    for (const Op* inner : region.ops) costs += of(*inner);
  }
  costs.plain *= rounds_of(op) * (op.opcode == Opcode::loop ? gain_in_a_loop : 1);
  costs.mapped *= rounds_of(op);
  if (!op.regions.empty() || op.results.empty() || is_rewritten_by_readers(op)) return costs;

  const auto steps = static_cast<double>(op.domain()->count());
  const double share = steps / static_cast<double>(axes_.size);
  // Each vector of entries repeats the work that all of them share.
  const auto is_shared = [&](Value x) { return axes_[source_of(x)] == shared_by_all; };
  if (is_shared(op.result()) && std::ranges::all_of(op.operands, is_shared))
    return {.plain = share, .mapped = steps};
  const bool only_moves = op.opcode == Opcode::concatenate || op.opcode == Opcode::reshape;
  // By itself it shares each load among a tile of sums, and in lanes only among a row.
  const bool is_large_matmul = op.opcode == Opcode::dot && share >= fewest_steps_of_a_large_matmul;
  return {.plain = share * waste_in(op) / (is_large_matmul ? 1.5 : 1),
          .mapped = only_moves ? share / 2 : share,
          .code = share,
          .wide_code = op.domain()->type.element_bytes() == 8 ? share : 0};
}

Costs CostModel::of_plain(const Op& op) const {
  const double cost = of(op).plain;
  return {.plain = cost, .mapped = cost};
}

Costs CostModel::of_moving(std::int64_t elements, bool transposes) {
  // The plain ops must load and store them too.
  return {.plain = static_cast<double>(elements),
          .mapped = (transposes ? 4 : 2) * static_cast<double>(elements)};
}

bool CostModel::should_map(const Costs& costs) const {
  if (target_.lanes != LaneUse::if_faster)
    return target_.lanes == LaneUse::always && costs.code > 0;
  return costs.plain > least_gain * costs.mapped &&
         costs.plain * vector_count() >= least_mapped_cost;
}

bool CostModel::is_long(const Costs& costs) const {
  return costs.mapped * vector_count() >= least_shared_cost;
}

int CostModel::lanes_for(const Costs& costs) const {
  const int width = target_.vector_bytes / (2 * costs.wide_code > costs.code ? 8 : 4);
  // Short code has too little to do while it waits for each result, so it takes several vectors.
  const std::int64_t vectors = costs.code < 30 ? 4 : costs.code < 150 ? 2 : 1;
  const std::int64_t wanted =
      width * std::clamp<std::int64_t>(axes_.size / (4 * width), 1, vectors);
  return static_cast<int>(std::bit_floor<std::uint64_t>(std::min(wanted, axes_.size)));
}

}  // namespace pjrun::batching
