#include "pjrun/device_array.h"

#include <algorithm>

#include "engines/value.h"
#include "pjrt/extensions.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun {

const ArrayType& DeviceArray::type() const noexcept { return value_->type; }

std::vector<ShardInfo> DeviceArray::shards() const {
  return value_->placement.shards(type().shape());
}

DeviceArray DeviceArray::shard(std::size_t index) const {
  if (index >= shards().size())
    fail(ErrorCode::not_found, "there is no shard {}: this process has {}", index,
         count_of(shards().size(), "shard"));
  if (value_->host) return *this;
  const engine::Placement& all = value_->placement;
  return DeviceArray(std::make_shared<const engine::Value>(engine::Value{
      value_->shard_type(),
      nullptr,
      engine::Placement::whole(all.client, all.ordinals[index], all.shard_shape, all.memory_kind),
      {value_->shards[index]}}));
}

bool DeviceArray::is_ready() const {
  return std::ranges::all_of(value_->shards,
                             [](const auto& shard) { return shard->ready_event().is_ready(); });
}

void DeviceArray::wait() const {
  for (const auto& shard : value_->shards) shard->ready_event().await();
}

Array DeviceArray::to_host() const { return value_->to_array(); }

const void* DeviceArray::data(void* stream) const {
  if (value_->host) return value_->host.get();
  if (value_->shards.size() != 1 || value_->shard_type() != type())
    reject("the array is sharded; take one shard's data");
  const pjrt::Buffer& buffer = *value_->shards[0];
  stream == nullptr ? wait() : pjrt::order_stream_after(buffer, stream);
  const void* address = buffer.address();
  if (address == nullptr && type().element_count() != 0)
    fail(ErrorCode::unimplemented, "the plugin does not tell where its arrays are");
  return address;
}

}  // namespace pjrun
