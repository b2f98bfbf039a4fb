#include "compiler/codegen/tile.h"

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "compiler/lir/shuffles.h"

namespace pjrun::codegen {

using lir::Id;

TileWriter::TileWriter(const LoopNest& nest, const Schedule& schedule, lir::Builder& builder,
                       std::vector<Id> buffers)
    : indices(nest.rank(), builder.index(0)),
      nest_(nest),
      schedule_(schedule),
      builder_(builder),
      buffers_(std::move(buffers)),
      varying_(nest.varying_axes()) {}

std::vector<Id> TileWriter::compute(std::span<const NodeId> nodes, const Cell& cell,
                                    std::span<const Id> accumulators) {
  cell_ = cell;
  accumulators_ = accumulators;
  values_.assign(nest_.nodes.size(), lir::none);
  std::vector<Id> values;
  for (const NodeId node : nodes) values.push_back(value_of(node));
  return values;
}

Id TileWriter::value_of(NodeId id) {
  if (values_[id] == lir::none) values_[id] = compute(id);
  return values_[id];
}

Id TileWriter::compute(NodeId id) {
  const Node& node = nest_.nodes[id];
  switch (node.kind) {
    case Node::Kind::constant: return builder_.constant({node.type, node.number});
    case Node::Kind::index: return index_of(node);
    case Node::Kind::accumulator: return accumulators_[node.number];
    case Node::Kind::arithmetic: {
      std::vector<Id> operands;
      for (const NodeId operand : node.operands) operands.push_back(value_of(operand));
      return builder_.apply(node.op, std::move(operands), node.type);
    }
    default: return load(node);
  }
}

bool TileWriter::is_vector(NodeId id) const {
  return cell_.lanes > 1 && schedule_.vector_axis != no_axis &&
         (varying_[id] >> schedule_.vector_axis & 1) != 0;
}

std::int64_t TileWriter::stride_of(const Node& node, std::size_t axis) const {
  return axis == no_axis ? 0 : node.position.strides[axis];
}

std::int64_t TileWriter::offset_of(const Node& node, const Cell& cell) const {
  return node.position.offset + cell.row * stride_of(node, schedule_.row_axis) +
         cell.column * stride_of(node, schedule_.vector_axis);
}

TileWriter::Address TileWriter::address_of(const Node& node) {
  const auto size = static_cast<std::int64_t>(byte_size(node.type));
  Address address = {buffers_[node.number], offset_of(node, cell_) * size};
  const auto add = [&](Id index, std::int64_t stride) {
    if (const std::optional<ir::Scalar> known = builder_.constant_of(index)) {
      address.bytes += known->as_integer() * stride * size;
    } else {
      address.pointer = builder_.offset(address.pointer, index, stride * size);
    }
  };
  // Outer parts come first, so that they can leave the inner loops.
  for (const auto [term, factor] : std::views::zip(node.operands, node.factors)) {
    if (varying_[term] == 0) add(value_of(term), factor);
  }
  for (const auto [index, stride] : std::views::zip(indices, node.position.strides))
    add(index, stride);
  for (const auto [term, factor] : std::views::zip(node.operands, node.factors)) {
    if (varying_[term] != 0 && !is_vector(term)) add(value_of(term), factor);
  }
  return address;
}

Id TileWriter::steps_of(ElementType type, std::int64_t stride) {
  if (stride == 0) return builder_.constant({type, 0});
  std::vector<std::int64_t> lanes;
  for (int lane = 0; lane < cell_.lanes; ++lane)
    lanes.push_back(static_cast<std::int64_t>(ir::Scalar::integer(type, lane * stride).bits));
  return builder_.add(
      {.kind = lir::Kind::constant, .type = {type, cell_.lanes}, .lanes = std::move(lanes)});
}

Id TileWriter::index_of(const Node& node) {
  const auto number = [&](std::int64_t value) {
    return builder_.constant(ir::Scalar::integer(node.type, value));
  };
  Id sum = number(offset_of(node, cell_));
  const auto add = [&](Id value, std::int64_t factor) {
    const Id converted = builder_.apply(ScalarOp::convert, {value}, node.type);
    sum = builder_.apply(ScalarOp::add,
                         {sum, builder_.apply(ScalarOp::multiply, {converted, number(factor)})});
  };
  for (const auto [index, stride] : std::views::zip(indices, node.position.strides))
    add(index, stride);
  for (const auto [term, factor] : std::views::zip(node.operands, node.factors))
    add(value_of(term), factor);
  add(steps_of(node.type, stride_of(node, schedule_.vector_axis)), 1);
  return sum;
}

Id TileWriter::gather(const Node& node, Address address) {
  Id offsets = steps_of(ElementType::int64, stride_of(node, schedule_.vector_axis));
  for (const auto [term, factor] : std::views::zip(node.operands, node.factors)) {
    if (!is_vector(term)) continue;
    const Id wide = builder_.apply(ScalarOp::convert, {value_of(term)}, ElementType::int64);
    offsets = builder_.apply(
        ScalarOp::add,
        {offsets, builder_.apply(ScalarOp::multiply, {wide, builder_.index(factor)})});
  }
  return builder_.add({.kind = lir::Kind::gather,
                       .type = {node.type, cell_.lanes},
                       .operands = {builder_.offset(address.pointer, address.bytes),
                                    builder_.splat(offsets, cell_.lanes)},
                       .extent = {.is_read_only = true}});
}

Id TileWriter::load(const Node& node) {
  const Address address = address_of(node);
  if (std::ranges::any_of(node.operands, [&](NodeId term) { return is_vector(term); }))
    return gather(node, address);
  const auto load_at = [&](std::int64_t element, int lanes) {
    return builder_.load({node.type, lanes}, address.pointer,
                         address.bytes + element * static_cast<std::int64_t>(byte_size(node.type)),
                         {.is_read_only = node.kind == Node::Kind::load});
  };
  const int lanes = cell_.lanes;
  const std::int64_t stride = lanes == 1 ? 0 : stride_of(node, schedule_.vector_axis);
  if (stride == 0 || stride == 1) return load_at(0, stride == 0 ? 1 : lanes);

  if (schedule_.transposes && stride_of(node, schedule_.row_axis) == 1 && node.operands.empty()) {
    std::vector<Id> rows;
    for (int lane = 0; lane < lanes; ++lane)
      rows.push_back(load_at(lane * stride - cell_.row % lanes, lanes));
    return column_of(builder_, rows, cell_.row % lanes);
  }
  // Whole vectors cover the elements, without reaching past the first or the last.
  const int width =
      std::abs(stride) <= widest_shuffled_stride && node.kind == Node::Kind::load ? lanes : 1;
  const std::int64_t first = std::min<std::int64_t>(0, (lanes - 1) * stride);
  const std::int64_t span = (lanes - 1) * std::abs(stride) + 1;
  std::vector<lir::Lane> picked;
  for (int lane = 0; lane < lanes; ++lane) {
    const std::int64_t element = lane * stride - first;
    const std::int64_t start = std::min(element - element % width, span - width);
    picked.push_back({load_at(first + start, width), static_cast<int>(element - start)});
  }
  return assemble(builder_, picked);
}

void TileWriter::store(NodeId target, const Cell& cell, Id value, std::size_t axis) {
  const Node& node = nest_.nodes[target];
  compute({}, cell);
  const Address address = address_of(node);
  const std::int64_t stride = stride_of(node, axis);
  if (stride == 1)
    return builder_.store(address.pointer, address.bytes, builder_.splat(value, cell.lanes));
  for (int lane = 0; lane < cell.lanes; ++lane) {
    builder_.store(address.pointer,
                   address.bytes + lane * stride * static_cast<std::int64_t>(byte_size(node.type)),
                   builder_.extract(value, lane));
  }
}

}  // namespace pjrun::codegen
