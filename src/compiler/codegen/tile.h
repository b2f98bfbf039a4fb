#pragma once

#include "compiler/codegen/schedule.h"
#include "compiler/lir/builder.h"

namespace pjrun::codegen {

/// One vector of a tile, as its distances from the tile's first index.
struct Cell {
  std::int64_t row;
  std::int64_t column;
  int lanes;
};

/// Writes the body of a loop nest, for any cell of the tile at the loops' present indices.
class TileWriter {
 public:
  TileWriter(const LoopNest& nest, const Schedule& schedule, lir::Builder& builder,
             std::vector<lir::Id> buffers);

  /// The tile's first index along each axis.
  std::vector<lir::Id> indices;

  /// The values of the nodes. One that is the same in all lanes may be a scalar.
  std::vector<lir::Id> compute(std::span<const NodeId> nodes, const Cell& cell,
                               std::span<const lir::Id> accumulators = {});

  /// The value's lanes run along `axis`.
  void store(NodeId target, const Cell& cell, lir::Id value, std::size_t axis);

 private:
  struct Address {
    lir::Id pointer;
    std::int64_t bytes;
  };

  lir::Id value_of(NodeId id);
  lir::Id compute(NodeId id);
  bool is_vector(NodeId id) const;
  std::int64_t stride_of(const Node& node, std::size_t axis) const;
  std::int64_t offset_of(const Node& node, const Cell& cell) const;
  /// Leaves out the terms that differ among the lanes.
  Address address_of(const Node& node);
  lir::Id steps_of(ElementType type, std::int64_t stride);
  lir::Id index_of(const Node& node);
  lir::Id load(const Node& node);
  lir::Id gather(const Node& node, Address address);

  const LoopNest& nest_;
  const Schedule& schedule_;
  lir::Builder& builder_;
  std::vector<lir::Id> buffers_;
  std::vector<std::uint64_t> varying_;
  Cell cell_ = {};
  std::span<const lir::Id> accumulators_;
  std::vector<lir::Id> values_;
};

}  // namespace pjrun::codegen
