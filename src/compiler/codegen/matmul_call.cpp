#include "compiler/codegen/matmul_call.h"

#include <algorithm>

#include "stablehlo/fold/folding.h"

namespace pjrun::codegen {
namespace {

// Below these, the operands stay in the nearest cache, and a generated loop is as fast.
constexpr std::int64_t fewest_multiply_adds = 32 * 32 * 32;
constexpr std::int64_t fewest_rows = 4;
constexpr std::int64_t fewest_columns = 8;
// With fewer terms and rows than this, copying the right operand would take too much of the time.
constexpr std::int64_t shortest_side = 32;

/// Fills in up to two axes of the left operand, and gives the one stride that the right one has
/// along both.
std::optional<std::int64_t> take_axes(std::array<MatmulAxis, 2>& axes, const Shape& extents,
                                      const Shape& a, const Shape& b, std::size_t start,
                                      std::size_t end) {
  if (end - start > 2 || (end - start == 2 && b[start] != b[start + 1] * extents[start + 1]))
    return std::nullopt;
  for (std::size_t axis = start; axis < end; ++axis)
    axes[2 - (end - axis)] = {extents[axis], a[axis]};
  return start == end ? 0 : b[end - 1];
}

std::optional<MatmulSizes> sizes_of(const LoopNest& nest, const Node& left, const Node& right) {
  const Shape& extents = nest.extents;
  const Shape& a = left.position.strides;
  const Shape& b = right.position.strides;
  MatmulSizes sizes = {.element_bytes = static_cast<std::int64_t>(byte_size(left.type))};
  const auto term_stride = take_axes(sizes.terms, extents, a, b, nest.kept_axes, nest.rank());
  std::size_t axis = nest.kept_axes - 1;
  if (!term_stride || a[axis] != 0 || b[axis] <= 0) return std::nullopt;
  sizes.b_term_stride = *term_stride;
  sizes.columns = extents[axis];
  sizes.b_column_stride = b[axis];

  const bool is_in_panels = axis >= 2 && a[axis - 1] == 0 && b[axis] == 1 &&
                            *term_stride == sizes.columns &&
                            sizes.columns * sizes.element_bytes == laid_out_panel_bytes &&
                            b[axis - 1] == sizes.term_count() * sizes.columns;
  if (is_in_panels) {
    sizes.columns *= extents[--axis];
    sizes.b_column_stride = 0;
  }
  --axis;
  const auto block_stride = take_axes(sizes.blocks, extents, a, b, 0, axis);
  if (!block_stride || b[axis] != 0) return std::nullopt;
  sizes.rows = {extents[axis], a[axis]};
  sizes.b_block_stride = *block_stride;
  const bool is_worth_it = sizes.rows.count >= fewest_rows && sizes.columns >= fewest_columns &&
                           sizes.term_count() <= most_matmul_terms &&
                           std::max(sizes.term_count(), sizes.rows.count) >= shortest_side;
  return is_worth_it ? std::optional(sizes) : std::nullopt;
}

}  // namespace

std::optional<MatmulCall> as_matmul_call(const BoundNest& bound) {
  const LoopNest& nest = bound.nest;
  if (nest.combine != ScalarOp::add || nest.kept_axes < 2 || nest.steps() < fewest_multiply_adds)
    return std::nullopt;
  const Node& term = nest.nodes[nest.results[0].value];
  const Node& initial = nest.nodes[nest.results[0].initial];
  const auto is_plain_load = [&](NodeId id) {
    return nest.nodes[id].kind == Node::Kind::load && nest.nodes[id].operands.empty();
  };
  if (term.kind != Node::Kind::arithmetic || term.op != ScalarOp::multiply ||
      !ir::is_float(term.type) || !std::ranges::all_of(term.operands, is_plain_load) ||
      initial.kind != Node::Kind::constant || initial.number != 0)
    return std::nullopt;

  const auto start_of = [&](const Node& node) {
    BufferReference start = bound.buffers[node.number];
    start.bytes += node.position.offset * static_cast<std::int64_t>(byte_size(node.type));
    return start;
  };
  for (const std::size_t side : {0U, 1U}) {
    const Node& left = nest.nodes[term.operands[side]];
    const Node& right = nest.nodes[term.operands[1 - side]];
    if (const std::optional<MatmulSizes> sizes = sizes_of(nest, left, right))
      return MatmulCall{*sizes, start_of(left), start_of(right),
                        start_of(nest.nodes[nest.results[0].target])};
  }
  return std::nullopt;
}

}  // namespace pjrun::codegen
