#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "pjrun/api.h"
#include "pjrun/array.h"

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace pjrun {

namespace engine {
struct Value;
}

/// One device's part of a sharded array.
struct ShardInfo {
  /// Such as "cuda:1".
  std::string device;
  /// Where it starts in the whole array, and its own shape.
  Shape offset;
  Shape shape;
};

/// An array that stays on its device, or is sharded over several. It never changes, and may still
/// be being computed. Copies are handles to one array.
class PJRUN_API DeviceArray {
 public:
  explicit DeviceArray(std::shared_ptr<const engine::Value> value) : value_(std::move(value)) {}

  const ArrayType& type() const noexcept;
  /// Those of this process.
  std::vector<ShardInfo> shards() const;
  DeviceArray shard(std::size_t index) const;

  bool is_ready() const;
  /// These throw if the computation failed.
  void wait() const;
  Array to_host() const;

  /// The memory of an array with one shard, valid while the array lives. Later work on `stream`, a
  /// CUstream, is ordered after the array's own. With no stream, this waits instead.
  const void* data(void* stream = nullptr) const;
  /// The same memory. The caller must call the tensor's deleter, and must not write to it.
  DLManagedTensor* to_dlpack(void* stream = nullptr) const;
  /// The same in the form of DLPack 1, which is marked read-only.
  DLManagedTensorVersioned* to_dlpack_versioned(void* stream = nullptr) const;

  const std::shared_ptr<const engine::Value>& value() const noexcept { return value_; }

 private:
  std::shared_ptr<const engine::Value> value_;
};

}  // namespace pjrun
