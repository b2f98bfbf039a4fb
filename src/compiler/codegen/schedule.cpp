#include "compiler/codegen/schedule.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <ranges>

// Costs are rough counts of instructions.

namespace pjrun::codegen {
namespace {

// Sharing less than this among threads takes longer than doing it.
constexpr double least_parallel_cost = 60'000;
constexpr std::int64_t fewest_parallel_tiles = 16;
// These keep a tile's code short.
constexpr double most_tile_cost = 120;
constexpr double most_transposed_cost = 30;
constexpr std::int64_t fewest_steps_to_compare_bits = 16;
constexpr std::int64_t least_reuse_for_packing = 4;
constexpr std::int64_t most_packed_elements = 1 << 22;

std::int64_t divide_up(std::int64_t count, std::int64_t size) { return (count + size - 1) / size; }

/// The size of equal tiles, none over `most`, that cover `count` with the least overlap.
int even_tile(std::int64_t count, std::int64_t most) {
  return static_cast<int>(divide_up(count, divide_up(count, std::max<std::int64_t>(most, 1))));
}

class Scheduler {
 public:
  Scheduler(const LoopNest& nest, const CpuTarget& target, bool may_pack)
      : nest_(nest), target_(target), may_pack_(may_pack), varying_(nest.varying_axes()) {
    // The narrowest type that is not smaller than float32 fills a vector.
    std::int64_t bytes = 0;
    for (const auto& [node, axes] : std::views::zip(nest.nodes, varying_)) {
      const auto size = static_cast<std::int64_t>(byte_size(node.type));
      if (axes != 0 && size >= 4) bytes = bytes == 0 ? size : std::min(bytes, size);
    }
    width_ = target.vector_bytes / std::max<std::int64_t>(bytes, 4);
    double least = cost_of_each_step(no_axis);
    for (std::size_t axis = nest.rank(); axis-- > 0;) {
      if (!can_vectorize(axis) || cost_of_each_step(axis) >= least) continue;
      least = cost_of_each_step(axis);
      schedule_.vector_axis = axis;
    }
    schedule_.lanes = lanes_along(schedule_.vector_axis);
    nest.is_reduction ? tile_reduction() : tile_map();
    cost_ = least * static_cast<double>(nest.steps());
  }

  const Schedule& schedule() const { return schedule_; }

  void share_among_threads_if_long() {
    if (cost_ >= least_parallel_cost) choose_parallel_axis();
  }

  bool is_worth_packing(NodeId id, std::size_t axis) const {
    const Node& node = nest_.nodes[id];
    return may_pack_ && axis != no_axis && node.kind == Node::Kind::load && node.operands.empty() &&
           std::abs(node.position.strides[axis]) > 1 && reuse_of(id) >= least_reuse_for_packing &&
           nest_.steps() / reuse_of(id) <= most_packed_elements;
  }

 private:
  bool varies(NodeId id, std::size_t axis) const {
    return axis != no_axis && (varying_[id] >> axis & 1) != 0;
  }
  bool is_reduced(std::size_t axis) const { return axis != no_axis && axis >= nest_.kept_axes; }
  bool has_varying_offset(const Node& node, std::size_t axis) const {
    return std::ranges::any_of(node.operands, [&](NodeId term) { return varies(term, axis); });
  }

  std::int64_t reuse_of(NodeId id) const {
    std::int64_t reuse = 1;
    for (std::size_t axis = 0; axis < nest_.rank(); ++axis)
      reuse *= varies(id, axis) ? 1 : nest_.extents[axis];
    return reuse;
  }

  /// Whether steps that differ along the axis are sure to store different elements.
  bool stores_apart(std::size_t axis) const {
    const Node& target = nest_.nodes[nest_.results[0].target];
    return target.position.strides[axis] != 0 && !has_varying_offset(target, axis);
  }

  bool can_vectorize(std::size_t axis) const {
    return is_reduced(axis) ? nest_.combine.has_value() : stores_apart(axis);
  }

  int lanes_along(std::size_t axis) const {
    if (axis == no_axis) return 1;
    const auto lanes = static_cast<unsigned>(std::min(nest_.extents[axis], width_));
    return static_cast<int>(is_reduced(axis) ? std::bit_ceil(lanes) : lanes);
  }

  /// The axis that a load could be read along, and then transposed.
  std::size_t axis_to_transpose(const Node& node, std::size_t axis) const {
    if (nest_.is_reduction || node.kind != Node::Kind::load || !node.operands.empty() ||
        nest_.extents[axis] < width_ ||
        std::abs(node.position.strides[axis]) <= widest_shuffled_stride)
      return no_axis;
    const std::size_t other =
        std::ranges::find(node.position.strides, 1) - node.position.strides.begin();
    const bool is_plain_store =
        nest_.nodes[nest_.results[0].target].operands.empty() && !nest_.updates_targets();
    return other < nest_.rank() && nest_.extents[other] >= width_ && is_plain_store ? other
                                                                                    : no_axis;
  }

  double cost_of_access(NodeId id, std::size_t axis) const {
    const Node& node = nest_.nodes[id];
    const double lanes = lanes_along(axis);
    if (has_varying_offset(node, axis)) return 2 * lanes;
    const auto stride = static_cast<double>(std::abs(node.position.strides[axis]));
    if (stride == 1) return 1;
    if (is_worth_packing(id, axis)) return 1 + 2 * lanes / static_cast<double>(reuse_of(id));
    if (node.kind == Node::Kind::load && stride <= widest_shuffled_stride)
      return std::min(2 * stride, 1.5 * lanes);
    return axis_to_transpose(node, axis) != no_axis ? 4 : 1.5 * lanes;
  }

  double cost_of(NodeId id, std::size_t axis) const {
    const Node& node = nest_.nodes[id];
    if (varying_[id] == 0 || node.kind == Node::Kind::accumulator) return 0;
    if (node.kind == Node::Kind::index) return 2;
    if (node.is_access()) return varies(id, axis) ? cost_of_access(id, axis) : 0.75;
    const bool divides_integers = (node.op == ScalarOp::divide || node.op == ScalarOp::remainder) &&
                                  nest_.nodes[node.operands[1]].kind != Node::Kind::constant &&
                                  !ir::is_float(node.type);
    const bool goes_by_lane =
        varies(id, axis) && (divides_integers || calls_library(node.op, node.type));
    return goes_by_lane ? (ir::cost_of(node.op, node.type) + 2) * lanes_along(axis)
                        : ir::cost_of(node.op, node.type);
  }

  /// For one vector along the axis.
  double cost_of_body(std::size_t axis) const {
    const auto terms = static_cast<double>(nest_.terms());
    double cost = nest_.combine ? 1 : 0;
    for (NodeId id = 0; id < nest_.nodes.size(); ++id)
      cost += cost_of(id, axis) / (nest_.nodes[id].kind == Node::Kind::target ? terms : 1);
    // At the end, the lanes must be combined.
    return is_reduced(axis) ? cost + 4 * lanes_along(axis) / terms : cost;
  }

  double cost_of_each_step(std::size_t axis) const {
    if (axis == no_axis) return cost_of_body(axis);
    const std::int64_t extent = nest_.extents[axis];
    return cost_of_body(axis) * static_cast<double>(divide_up(extent, lanes_along(axis))) /
           static_cast<double>(extent);
  }

  void tile_map() {
    const std::size_t axis = schedule_.vector_axis;
    if (axis == no_axis || cost_of_body(axis) > most_transposed_cost) return;
    for (const Node& node : nest_.nodes) {
      if (const std::size_t other = axis_to_transpose(node, axis); other != no_axis) {
        schedule_.row_axis = other;
        schedule_.rows = schedule_.lanes;
        schedule_.transposes = true;
        return;
      }
    }
    // A short body would spend much of its time on the loop itself.
    const std::int64_t vectors = divide_up(nest_.extents[axis], schedule_.lanes);
    if (cost_of_body(axis) <= 12 && !nest_.updates_targets())
      schedule_.vectors = even_tile(vectors, vectors <= 4 ? 4 : 2);
  }

  /// The kept axis whose rows would share the most vectors.
  std::size_t axis_with_most_sharing() const {
    std::size_t best = no_axis;
    double most = 0;
    for (std::size_t axis = nest_.kept_axes; axis-- > 0;) {
      double shared = 0;
      for (NodeId id = 0; id < nest_.nodes.size(); ++id) {
        // One that stays the same throughout the reduction is loaded only once in any case.
        if (varies(id, schedule_.vector_axis) && !varies(id, axis) &&
            varying_[id] >> nest_.kept_axes != 0)
          shared += cost_of(id, schedule_.vector_axis);
      }
      shared *= 1 - 1 / static_cast<double>(std::min<std::int64_t>(nest_.extents[axis], 6));
      if (axis != schedule_.vector_axis && shared > most)
        std::tie(best, most) = std::pair(axis, shared);
    }
    return best;
  }

  /// Several accumulators hide the latency of each, and share their operands.
  void tile_reduction() {
    const std::size_t axis = schedule_.vector_axis;
    if (axis == no_axis) return;
    schedule_.compares_bits =
        nest_.combine == ScalarOp::maximum && target_.is_x86() && !target_.has("avx512vl") &&
        nest_.nodes[nest_.results[0].value].type == ElementType::float32 &&
        nest_.terms() >= fewest_steps_to_compare_bits * (is_reduced(axis) ? schedule_.lanes : 1);
    const std::int64_t registers_each = schedule_.compares_bits ? 3 : std::ssize(nest_.results);
    const std::int64_t accumulators = std::clamp<std::int64_t>(
        static_cast<std::int64_t>(most_tile_cost / cost_of_body(axis)), 1,
        std::max<std::int64_t>(target_.vector_registers() * 3 / 4 / registers_each, 1));
    const std::int64_t vectors = divide_up(nest_.extents[axis], schedule_.lanes);
    std::size_t& row_axis = schedule_.row_axis = axis_with_most_sharing();
    if (is_reduced(axis)) {
      if (row_axis == no_axis && nest_.kept_axes != 0) row_axis = nest_.kept_axes - 1;
      const std::size_t most_rows =
          std::bit_floor<std::size_t>(std::min<std::int64_t>({accumulators, schedule_.lanes, 8}));
      if (row_axis != no_axis) schedule_.rows = even_tile(nest_.extents[row_axis], most_rows);
      schedule_.vectors = static_cast<int>(std::bit_floor<std::size_t>(
          std::clamp<std::int64_t>(std::min<std::int64_t>(accumulators, 8) / schedule_.rows, 1,
                                   std::max<std::int64_t>(vectors / 2, 1))));
      return;
    }
    if (row_axis != no_axis) {
      const std::int64_t across =
          std::min<std::int64_t>(vectors, vectors == 3 ? 3 : target_.vector_registers() / 8);
      schedule_.rows =
          even_tile(nest_.extents[row_axis], std::min<std::int64_t>(accumulators / across, 8));
    }
    schedule_.vectors = even_tile(
        vectors, std::min<std::int64_t>(accumulators / schedule_.rows, vectors <= 12 ? 12 : 8));
  }

  void choose_parallel_axis() {
    const Node& target = nest_.nodes[nest_.results[0].target];
    const auto is_fixed = [&](NodeId term) { return varying_[term] == 0; };
    // The steps of a scatter may meet at one element.
    if (nest_.updates_targets() || !std::ranges::all_of(target.operands, is_fixed)) return;
    std::int64_t most = 1;
    for (std::size_t axis = 0; axis < nest_.kept_axes && most < fewest_parallel_tiles; ++axis) {
      const std::int64_t tiles = schedule_.tile_count(nest_, axis);
      if (stores_apart(axis) && tiles > most)
        std::tie(schedule_.parallel_axis, most) = std::pair(axis, tiles);
    }
  }

  const LoopNest& nest_;
  const CpuTarget& target_;
  bool may_pack_;
  std::vector<std::uint64_t> varying_;
  std::int64_t width_;
  double cost_;
  Schedule schedule_;
};

}  // namespace

std::int64_t Schedule::tile_size(const LoopNest& nest, std::size_t axis) const {
  if (axis == vector_axis) return std::min<std::int64_t>(lanes * vectors, nest.extents[axis]);
  return axis == row_axis ? rows : 1;
}

std::int64_t Schedule::tile_count(const LoopNest& nest, std::size_t axis) const {
  return divide_up(nest.extents[axis], tile_size(nest, axis));
}

Schedule choose_schedule(const LoopNest& nest, const CpuTarget& target, bool has_threads) {
  Scheduler scheduler(nest, target, /*may_pack=*/false);
  if (has_threads) scheduler.share_among_threads_if_long();
  return scheduler.schedule();
}

std::vector<BoundNest> pack_operands(BoundNest& bound, const CpuTarget& target,
                                     std::int64_t& scratch_bytes) {
  const LoopNest& nest = bound.nest;
  const Scheduler scheduler(nest, target, /*may_pack=*/true);
  const std::size_t vector_axis = scheduler.schedule().vector_axis;
  std::vector<BoundNest> copies;
  for (NodeId id = 0; id < nest.nodes.size(); ++id) {
    if (!scheduler.is_worth_packing(id, vector_axis)) continue;
    const Node& load = nest.nodes[id];
    Shape axes = ir::first_axes(nest.rank());
    std::erase_if(axes, [&](std::size_t axis) {
      return axis == vector_axis || load.position.strides[axis] == 0;
    });
    axes.push_back(static_cast<std::int64_t>(vector_axis));
    copies.push_back(read_from_copy(bound, id, load.type, axes, scratch_bytes));
  }
  return copies;
}

}  // namespace pjrun::codegen
