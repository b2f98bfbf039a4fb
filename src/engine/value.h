#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "pjrt/buffer.h"
#include "pjrun/device_array.h"

namespace pjrun::engine {

/// Which part of an array each of this process's devices holds.
struct Placement {
  pjrt::SharedClient client;
  std::vector<int> ordinals;
  /// Where each one's shard starts.
  std::vector<Shape> offsets;
  Shape shard_shape;

  static Placement whole(pjrt::SharedClient client, int ordinal, const Shape& shape) {
    return {std::move(client), {ordinal}, {Shape(shape.size())}, shape};
  }

  /// An empty placement is one shard on the CPU.
  std::vector<ShardInfo> shards(const Shape& whole) const;

  bool operator==(const Placement&) const = default;
};

/// An array that never changes: in host memory, aligned to 64 bytes, or else on devices.
struct Value {
  ArrayType type;
  /// It keeps the memory alive. Null for an array on devices.
  std::shared_ptr<const std::byte> host;
  Placement placement;
  std::vector<std::shared_ptr<const pjrt::Buffer>> shards;

  static std::shared_ptr<const Value> on_host(Array array);

  /// With `stays`, the caller keeps `data` unchanged until the uses of the value are done.
  static std::shared_ptr<const Value> upload(const ArrayType& type, const std::byte* data,
                                             const Placement& placement, bool stays = false);

  ArrayType shard_type() const { return {type.element(), placement.shard_shape}; }

  /// Gathers the whole array. Throws if other processes hold a part of it.
  void download(std::byte* to) const;
  Array to_array() const;
};

using SharedValue = std::shared_ptr<const Value>;

/// The value itself, if it is already there. An empty placement is host memory.
SharedValue moved_to(const SharedValue& value, const Placement& placement);

}  // namespace pjrun::engine
