#include "engines/value.h"

#include <set>

#include "support/fail.h"
#include "support/memory.h"

namespace pjrun::engine {
namespace {

/// Calls `visit(start in the whole, start in the shard, size)`, in bytes, for each run of the shard
/// that is contiguous in the whole array.
template <class Visit>
void for_each_run(const ArrayType& whole, const ArrayType& shard, const Shape& offset,
                  const Visit& visit) {
  if (shard.element_count() == 0) return;
  const Shape& shape = shard.shape();
  std::size_t outer_axes = shape.size();
  std::size_t run = 1;
  while (outer_axes > 0) {
    run *= shape[--outer_axes];
    if (shape[outer_axes] != whole.shape()[outer_axes]) break;
  }
  const std::size_t size = byte_size(whole.element());
  for (std::size_t first = 0; first < shard.element_count(); first += run) {
    std::size_t start = 0;
    std::size_t stride = 1;
    for (std::size_t axis = shape.size(), rest = first; axis-- > 0;
         rest /= shape[axis], stride *= whole.shape()[axis]) {
      start += (offset[axis] + rest % shape[axis]) * stride;
    }
    visit(start * size, first * size, run * size);
  }
}

}  // namespace

std::vector<ShardInfo> Placement::shards(const Shape& whole) const {
  if (!client) return {{"cpu:0", Shape(whole.size()), whole}};
  std::vector<ShardInfo> list;
  for (const int ordinal : ordinals)
    list.push_back({client->devices()[ordinal].name(), offsets[list.size()], shard_shape});
  return list;
}

SharedValue Value::on_host(Array array) {
  const auto owner = std::make_shared<const Array>(std::move(array));
  return std::make_shared<const Value>(Value{owner->type(), {owner, owner->bytes().data()}});
}

SharedValue Value::upload(const ArrayType& type, const std::byte* data, const Placement& placement,
                          pjrt::Transfers* transfers) {
  Value value = {.type = type, .placement = placement};
  const ArrayType shard = value.shard_type();
  for (std::size_t i = 0; i < placement.ordinals.size(); ++i) {
    std::optional<Array> packed;
    const std::byte* start = data;
    for_each_run(type, shard, placement.offsets[i],
                 [&](std::size_t from, std::size_t to, std::size_t size) {
                   start = data + from;
                   if (size == shard.byte_size()) return;
                   if (!packed) packed = Array::uninitialized(shard);
                   copy_bytes(&packed->bytes()[to], start, size);
                 });
    value.shards.push_back(std::make_shared<const pjrt::Buffer>(pjrt::Buffer::upload(
        placement.client, placement.ordinals[i], shard, packed ? packed->bytes().data() : start,
        packed ? nullptr : transfers, placement.memory_kind)));
  }
  return std::make_shared<const Value>(std::move(value));
}

void Value::download(std::byte* to, pjrt::Transfers* transfers) const {
  if (host) return copy_bytes(to, host.get(), type.byte_size());
  const ArrayType shard = shard_type();
  std::set<Shape> done;
  for (std::size_t i = 0; i < shards.size(); ++i) {
    if (!done.insert(placement.offsets[i]).second) continue;
    std::optional<Array> packed;
    for_each_run(type, shard, placement.offsets[i],
                 [&](std::size_t start, std::size_t from, std::size_t size) {
                   if (size == shard.byte_size())
                     return shards[i]->download(shard, to + start, transfers);
                   if (!packed)
                     shards[i]->download(
                         shard, packed.emplace(Array::uninitialized(shard)).bytes().data());
                   copy_bytes(to + start, &packed->bytes()[from], size);
                 });
  }
  if (done.size() * shard.element_count() < type.element_count()) {
    fail(ErrorCode::failed_precondition,
         "other processes hold parts of this {}; use Function::launch, and read its shards",
         to_string(type));
  }
}

Array Value::to_array() const {
  Array array = Array::uninitialized(type);
  download(array.bytes().data());
  return array;
}

SharedValue moved_to(const SharedValue& value, const Placement& placement) {
  if (value->placement == placement) return value;
  const SharedValue on_host = value->host ? value : Value::on_host(value->to_array());
  return placement.client ? Value::upload(value->type, on_host->host.get(), placement) : on_host;
}

}  // namespace pjrun::engine
