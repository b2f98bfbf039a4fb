#pragma once

#include <vector>

#include "pjrun/array.h"
#include "support/proto.h"

namespace pjrun::engine {

/// How an array is cut among a program's partitions.
struct Tiling {
  Shape shard_shape;
  /// By partition.
  std::vector<Shape> offsets;
};

/// Reads XLA's OpSharding.
Tiling tiling_of(const Proto& sharding, const Shape& shape, std::size_t partition_count);

}  // namespace pjrun::engine
