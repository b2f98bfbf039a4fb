#include "compiler/codegen/loop_nest.h"

#include <algorithm>
#include <ranges>

#include "support/memory.h"

namespace pjrun::codegen {

std::vector<std::uint64_t> LoopNest::varying_axes() const {
  std::vector<std::uint64_t> all;
  for (const Node& node : nodes) {
    std::uint64_t axes = node.kind == Node::Kind::accumulator ? ~std::uint64_t{0} : 0;
    for (std::size_t axis = 0; axis < node.position.strides.size(); ++axis) {
      if (node.position.strides[axis] != 0) axes |= std::uint64_t{1} << axis;
    }
    for (const NodeId operand : node.operands) axes |= all[operand];
    all.push_back(axes);
  }
  return all;
}

bool LoopNest::updates_targets() const {
  const auto is_target = [&](NodeId id) { return nodes[id].kind == Node::Kind::target; };
  return std::ranges::any_of(
      nodes, [&](const Node& node) { return std::ranges::any_of(node.operands, is_target); });
}

void collapse_axes(LoopNest& nest) {
  const auto remove = [&](std::size_t axis) {
    nest.extents.erase(nest.extents.begin() + axis);
    if (axis < nest.kept_axes) --nest.kept_axes;
    for (Node& node : nest.nodes) {
      if (node.has_position()) node.position.strides.erase(node.position.strides.begin() + axis);
    }
  };
  for (std::size_t axis = nest.rank(); axis-- > 0;) {
    if (nest.extents[axis] == 1) remove(axis);
  }
  for (std::size_t inner = nest.rank(); inner-- > 1;) {
    const auto runs_on = [&](const Node& node) {
      const Shape& strides = node.position.strides;
      return !node.has_position() || strides[inner - 1] == strides[inner] * nest.extents[inner];
    };
    if (inner == nest.kept_axes || !std::ranges::all_of(nest.nodes, runs_on)) continue;
    nest.extents[inner] *= nest.extents[inner - 1];
    remove(inner - 1);
  }
}

LoopNest copying_nest(ElementType type, Shape extents, Affine source, Affine target) {
  LoopNest nest = {.kept_axes = extents.size(), .results = {{1, 0}}, .buffer_count = 2};
  nest.extents = std::move(extents);
  nest.nodes = {
      {.kind = Node::Kind::load, .type = type, .number = 0, .position = std::move(source)},
      {.kind = Node::Kind::target, .type = type, .number = 1, .position = std::move(target)}};
  collapse_axes(nest);
  return nest;
}

BoundNest read_from_copy(BoundNest& bound, NodeId load, ElementType type, const Shape& axes,
                         std::int64_t& scratch_bytes) {
  Node& node = bound.nest.nodes[load];
  Shape extents;
  Affine source = {node.position.offset};
  for (const std::int64_t axis : axes) {
    extents.push_back(bound.nest.extents[axis]);
    source.strides.push_back(node.position.strides[axis]);
  }
  const Affine packed = {0, ir::row_major_strides(extents)};
  const BufferReference scratch = {nullptr, scratch_bytes};
  BoundNest copy = {copying_nest(node.type, extents, source, packed),
                    {bound.buffers[node.number], scratch}};
  if (type != node.type) {
    copy.nest.nodes[1].type = node.type = type;
    copy.nest.nodes.push_back({Node::Kind::arithmetic, type, 0, ScalarOp::convert, {0}});
    copy.nest.results[0].value = 2;
  }
  scratch_bytes += static_cast<std::int64_t>(round_up(copy.nest.steps() * byte_size(type)));

  node.position.offset = 0;
  for (const auto [axis, stride] : std::views::zip(axes, packed.strides))
    node.position.strides[axis] = stride;
  node.number = bound.nest.buffer_count++;
  bound.buffers.push_back(scratch);
  return copy;
}

}  // namespace pjrun::codegen
