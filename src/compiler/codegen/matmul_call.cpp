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
  MatmulSizes sizes = {.element_bytes = left.type == ElementType::float64 ? 8 : 4};
  const auto term_stride = take_axes(sizes.terms, extents, a, b, nest.kept_axes, nest.rank());
  std::size_t axis = nest.kept_axes - 1;
  if (!term_stride || a[axis] != 0 || b[axis] <= 0) return std::nullopt;
  sizes.b_term_stride = *term_stride;
  sizes.columns = extents[axis];
  sizes.b_column_stride = b[axis];

  const bool is_in_panels = ir::is_float(right.type) && axis >= 2 && a[axis - 1] == 0 &&
                            b[axis] == 1 && *term_stride == sizes.columns &&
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

/// The load that a factor is, or that it widens from int8, uint8 or bfloat16.
std::optional<NodeId> load_behind(const LoopNest& nest, NodeId id) {
  const auto is = [&](ScalarOp op, ElementType type) {
    const Node& node = nest.nodes[id];
    return node.kind == Node::Kind::arithmetic && node.op == op && node.type == type;
  };
  const auto load_of = [&](std::initializer_list<ElementType> types) {
    const Node& node = nest.nodes[id];
    return node.kind == Node::Kind::load && node.operands.empty() &&
                   std::ranges::contains(types, node.type)
               ? std::optional(id)
               : std::nullopt;
  };
  const auto descend = [&] { id = nest.nodes[id].operands[0]; };
  if (is(ScalarOp::convert, ElementType::int32)) {
    descend();
    return load_of({ElementType::int8, ElementType::uint8});
  }
  if (!is(ScalarOp::bitcast, ElementType::float32))
    return load_of({ElementType::float32, ElementType::float64});
  descend();
  if (!is(ScalarOp::shift_left, ElementType::int32) ||
      nest.nodes[nest.nodes[id].operands[1]] != Node{Node::Kind::constant, ElementType::int32, 16})
    return std::nullopt;
  descend();
  if (!is(ScalarOp::convert, ElementType::int32)) return std::nullopt;
  descend();
  return load_of({ElementType::uint16});
}

/// For these two loads, which differ.
std::optional<MatmulCall> call_for(BoundNest bound, NodeId left, NodeId right) {
  LoopNest& nest = bound.nest;
  const ElementType stored = nest.nodes[right].type;
  const bool is_int8 = stored == ElementType::int8;
  MatmulCall call = {is_int8                ? int8_matmul_symbol
                     : ir::is_float(stored) ? matmul_symbol
                                            : bfloat16_matmul_symbol};
  if (is_int8) {
    Shape axes = ir::first_axes(nest.rank());
    std::erase_if(axes, [&](std::size_t axis) {
      return axis < nest.kept_axes && nest.nodes[left].position.strides[axis] == 0;
    });
    call.copy = read_from_copy(bound, left, ElementType::int16, axes, call.scratch_bytes);
    collapse_axes(nest);
    if (nest.kept_axes < 2 || nest.rank() != nest.kept_axes + 1 || nest.terms() % 2 != 0)
      return std::nullopt;
  } else if (!ir::is_float(nest.nodes[left].type)) {
    return std::nullopt;
  }
  const std::optional<MatmulSizes> sizes = sizes_of(nest, nest.nodes[left], nest.nodes[right]);
  if (!sizes || (!ir::is_float(stored) && sizes->columns < fewest_narrow_columns))
    return std::nullopt;
  MatmulSizes& own = call.sizes = *sizes;
  if (is_int8) {
    for (std::int64_t* in_pairs :
         {&own.terms[1].count, &own.rows.stride, &own.blocks[0].stride, &own.blocks[1].stride})
      *in_pairs /= 2;
  }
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

std::optional<MatmulCall> as_matmul_call(const BoundNest& bound) {
  const LoopNest& nest = bound.nest;
  if (nest.combine != ScalarOp::add || nest.kept_axes < 2 || nest.steps() < fewest_multiply_adds)
    return std::nullopt;
  const Node& term = nest.nodes[nest.results[0].value];
  const Node& initial = nest.nodes[nest.results[0].initial];
  if (term.kind != Node::Kind::arithmetic || term.op != ScalarOp::multiply ||
      initial.kind != Node::Kind::constant || initial.number != 0)
    return std::nullopt;
  const std::optional<NodeId> first = load_behind(nest, term.operands[0]);
  const std::optional<NodeId> second = load_behind(nest, term.operands[1]);
  if (!first || !second || first == second) return std::nullopt;
  return call_for(bound, *first, *second).or_else([&] { return call_for(bound, *second, *first); });
}

}  // namespace pjrun::codegen
