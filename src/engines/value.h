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
  /// Such as "pinned_host". Empty for the devices' own memory.
  std::string memory_kind;

  static Placement whole(pjrt::SharedClient client, int ordinal, const Shape& shape,
                         std::string memory_kind = {}) {
    return {std::move(client), {ordinal}, {Shape(shape.size())}, shape, std::move(memory_kind)};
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

  /// With `transfers`, `data` must stay unchanged until they have finished.
  static std::shared_ptr<const Value> upload(const ArrayType& type, const std::byte* data,
                                             const Placement& placement,
                                             pjrt::Transfers* transfers = nullptr);

  ArrayType shard_type() const { return {type.element(), placement.shard_shape}; }

  /// Gathers the whole array. Throws if other processes hold a part of it. With
  /// `transfers`, `to` is complete only when they have finished.
  void download(std::byte* to, pjrt::Transfers* transfers = nullptr) const;
  Array to_array() const;
};

using SharedValue = std::shared_ptr<const Value>;

/// The value itself, if it is already there. An empty placement is host memory.
SharedValue moved_to(const SharedValue& value, const Placement& placement);

}  // namespace pjrun::engine
