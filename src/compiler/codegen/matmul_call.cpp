#include "compiler/codegen/matmul_call.h"

#include <algorithm>

#include "compiler/passes/narrow_matmuls.h"
#include "stablehlo/fold/folding.h"

namespace pjrun::codegen {
namespace {

// Below these, the operands stay in the nearest cache, and a generated loop is as fast.
constexpr std::int64_t fewest_multiply_adds = 32 * 32 * 32;
constexpr std::int64_t fewest_rows = 4;
constexpr std::int64_t fewest_columns = 8;
// With fewer terms and rows than this, copying the right operand would take too much of the time.
constexpr std::int64_t shortest_side = 32;

/// Fills in the last of `axes` from the left operand's, and gives the one stride that the right one
/// has along them all.
std::optional<std::int64_t> take_axes(std::span<MatmulAxis> axes, const Shape& extents,
                                      const Shape& a, const Shape& b, std::size_t start,
                                      std::size_t end) {
  if (end - start > axes.size()) return std::nullopt;
  for (std::size_t axis = start; axis < end; ++axis) {
    if (axis + 1 < end && b[axis] != b[axis + 1] * extents[axis + 1]) return std::nullopt;
    axes[axes.size() - (end - axis)] = {extents[axis], a[axis]};
  }
  return start == end ? 0 : b[end - 1];
}

std::optional<MatmulSizes> sizes_of(const LoopNest& nest, MatmulFormat format, const Node& left,
                                    const Node& right) {
  const Shape& extents = nest.extents;
  const Shape& a = left.position.strides;
  const Shape& b = right.position.strides;
  MatmulSizes sizes = {format};
  const auto term_stride = take_axes(sizes.terms, extents, a, b, nest.kept_axes, nest.rank());
  std::size_t axis = nest.kept_axes - 1;
  if (!term_stride || a[axis] != 0 || b[axis] <= 0) return std::nullopt;
  sizes.b_term_stride = *term_stride;
  sizes.columns = extents[axis];
  sizes.b_column_stride = b[axis];

  const bool is_in_panels = ir::is_float(right.type) && axis >= 2 && a[axis - 1] == 0 &&
                            b[axis] == 1 && *term_stride == sizes.columns &&
                            sizes.columns * sizes.element_bytes() == laid_out_panel_bytes &&
                            b[axis - 1] == nest.terms() * sizes.columns;
  if (is_in_panels) {
    sizes.columns *= extents[--axis];
    sizes.b_column_stride = 0;
  }
  --axis;
  const auto block_stride = take_axes(std::span(sizes.rows).first(2), extents, a, b, 0, axis);
  if (!block_stride || b[axis] != 0) return std::nullopt;
  sizes.rows[2] = {extents[axis], a[axis]};
  sizes.b_block_stride = *block_stride;
  const bool is_worth_it =
      sizes.rows_for_each_b() >= fewest_rows && nest.terms() <= most_matmul_terms &&
      sizes.columns >= (ir::is_float(right.type) ? fewest_columns : fewest_narrow_columns) &&
      std::max(nest.terms(), sizes.rows[2].count) >= shortest_side;
  return is_worth_it ? std::optional(sizes) : std::nullopt;
}

/// A load, and the type of the numbers that it reads.
struct Factor {
  NodeId load;
  ElementType stored;
};

/// For a node that is a load, or that widens one.
std::optional<Factor> factor_of(const LoopNest& nest, NodeId id) {
  const Node& node = nest.nodes[id];
  const bool is_computed = node.kind == Node::Kind::arithmetic;
  const NodeId load = is_computed ? node.operands[0] : id;
  const Node& source = nest.nodes[load];
  if (source.kind != Node::Kind::load || !source.operands.empty()) return std::nullopt;
  if (!is_computed)
    return ir::is_float(node.type) ? std::optional(Factor{id, node.type}) : std::nullopt;
  return widened_type(node.op, source.type, node.type).transform([&](ElementType stored) {
    return Factor{load, stored};
  });
}

/// For two different loads.
std::optional<MatmulCall> call_for(BoundNest bound, NodeId left, NodeId right,
                                   MatmulFormat format) {
  LoopNest& nest = bound.nest;
  MatmulCall call = {};
  const std::int64_t step = terms_in_a_step(format);
  if (step > 1) {
    // The terms of a step must be side by side.
    Shape axes = ir::first_axes(nest.rank());
    std::erase_if(axes, [&](std::size_t axis) {
      return axis < nest.kept_axes && nest.nodes[left].position.strides[axis] == 0;
    });
    call.copy = read_from_copy(
        bound, left,
        format == MatmulFormat::int8_pairs ? ElementType::int16 : nest.nodes[left].type, axes,
        call.scratch_bytes);
    collapse_axes(nest);
    if (nest.kept_axes < 2 || nest.rank() != nest.kept_axes + 1) return std::nullopt;
  }
  const std::optional<MatmulSizes> sizes =
      sizes_of(nest, format, nest.nodes[left], nest.nodes[right]);
  if (!sizes) return std::nullopt;
  call.sizes = *sizes;
  call.sizes.terms[2].count /= step;
  for (MatmulAxis& axis : call.sizes.rows) axis.stride /= step;
  const auto start_of = [&](NodeId id) {
    const Node& node = nest.nodes[id];
    BufferReference start = bound.buffers[node.number];
    start.bytes += node.position.offset * static_cast<std::int64_t>(byte_size(node.type));
    return start;
  };
  call.a = start_of(left);
  call.b = start_of(right);
  call.result = start_of(nest.results[0].target);
  return call;
}

}  // namespace

std::optional<MatmulCall> as_matmul_call(const BoundNest& bound, const CpuTarget& target) {
  const LoopNest& nest = bound.nest;
  if (nest.combine != ScalarOp::add || nest.kept_axes < 2 || nest.steps() < fewest_multiply_adds)
    return std::nullopt;
  const Node& term = nest.nodes[nest.results[0].value];
  const Node& initial = nest.nodes[nest.results[0].initial];
  if (term.kind != Node::Kind::arithmetic || term.op != ScalarOp::multiply ||
      initial.kind != Node::Kind::constant || initial.number != 0)
    return std::nullopt;
  const std::optional<Factor> first = factor_of(nest, term.operands[0]);
  const std::optional<Factor> second = factor_of(nest, term.operands[1]);
  if (!first || !second || first->load == second->load) return std::nullopt;
  const auto in_order = [&](Factor a, Factor b) {
    return passes::matmul_format_for(a.stored, b.stored, nest.terms(), target)
        .and_then([&](MatmulFormat format) { return call_for(bound, a.load, b.load, format); });
  };
  return in_order(*first, *second).or_else([&] { return in_order(*second, *first); });
}

}  // namespace pjrun::codegen
