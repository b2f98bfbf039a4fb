#include "engines/device/sharding.h"

#include <numeric>

#include "array/strided_copy.h"
#include "support/fail.h"

namespace pjrun::engine {
namespace {

enum ShardingField {
  type = 1,
  tile_counts = 3,
  devices = 4,
  iota_shape = 9,
  iota_permutation = 10,
  named = 14
};
enum ShardingType { replicated = 0, tiled = 3 };

void require(bool understood, std::string_view what) {
  if (!understood) fail(ErrorCode::unimplemented, "an argument or result has {}", what);
}

/// The partition that holds each tile, in row-major order of the tiles.
Shape partitions_by_tile(const Proto& sharding, std::size_t partition_count) {
  const Shape shape = sharding.integers(iota_shape);
  if (shape.empty()) return sharding.integers(devices);
  // The short form means 0, 1, 2... reshaped and then transposed.
  require(ArrayType(ElementType::uint8, shape).element_count() == partition_count,
          "a sharding over other devices");
  Shape counted(partition_count);
  std::iota(counted.begin(), counted.end(), 0);
  const Shape permutation = sharding.integers(iota_permutation);
  Shape transposed(partition_count);
  StridedCopy(shape, sizeof(std::int64_t), row_major_layout(shape.size()),
              Shape(permutation.rbegin(), permutation.rend()))(
      reinterpret_cast<std::byte*>(transposed.data()),
      reinterpret_cast<const std::byte*>(counted.data()));
  return transposed;
}

}  // namespace

Tiling tiling_of(const Proto& sharding, const Shape& shape, std::size_t partition_count) {
  Tiling tiling = {shape, std::vector(partition_count, Shape(shape.size()))};
  require(!sharding.has(named), "a sharding in a form that pjrun cannot read");
  if (sharding.integer(type) == replicated) return tiling;
  require(sharding.integer(type) == tiled, "a sharding that is neither tiled nor replicated");

  // Counts past the array's own axes are of copies.
  const Shape counts = sharding.integers(tile_counts);
  const Shape partitions = partitions_by_tile(sharding, partition_count);
  require(counts.size() >= shape.size() && partitions.size() == partition_count &&
              ArrayType(ElementType::uint8, counts).element_count() == partition_count,
          "a sharding over other devices");
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    require(shape[axis] % counts[axis] == 0, "shards of unequal sizes");
    tiling.shard_shape[axis] /= counts[axis];
  }
  for (std::size_t tile = 0; tile < partition_count; ++tile) {
    Shape& offset = tiling.offsets.at(partitions[tile]);
    for (std::size_t axis = counts.size(), rest = tile; axis-- > 0; rest /= counts[axis]) {
      if (axis < shape.size())
        offset[axis] = static_cast<std::int64_t>(rest % counts[axis]) * tiling.shard_shape[axis];
    }
  }
  return tiling;
}

}  // namespace pjrun::engine
