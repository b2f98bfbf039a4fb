#include "engines/device/call_blocks.h"

#include <ranges>

namespace pjrun::engine {

CallBlocks::CallBlocks(const CallLayout& layout, const CallMemory& call, const DeviceCode& loaded)
    : layout_(layout), call_(call), loaded_(loaded) {
  const auto room_for = [](const Block& block) {
    return block.is_packed() ? round_up(block.type.byte_size()) : 0;
  };
  std::size_t size = 0;
  for (const Block& block : layout.parameters) size += room_for(block);
  for (const Block& block : layout.outputs) size += room_for(block);
  // A GPU's driver locks whole pages.
  size = round_up(size, largest_page_size);
  packed_ = allocate_zeroed(size, largest_page_size);
  pinned_.emplace(loaded.client(), std::span(packed_.get(), size));

  std::byte* next = packed_.get();
  const auto place = [&](const Block& block, const std::vector<std::byte*>& arrays) {
    return block.is_packed() ? std::exchange(next, next + room_for(block))
                             : arrays[block.members[0]];
  };
  for (const Block& block : layout.parameters)
    memory_.parameters.push_back(place(block, call.arguments));
  for (const Block& block : layout.outputs) memory_.outputs.push_back(place(block, call.results));
  memory_.weights.resize(layout.parameters.size());
}

void CallBlocks::pack(std::size_t parameter) const {
  const Block& block = layout_.parameters[parameter];
  if (!block.is_packed()) return;
  for (const auto& [member, offset] : std::views::zip(block.members, block.offsets)) {
    copy_bytes(memory_.parameters[parameter] + offset, call_.arguments[member],
               loaded_.parameter_types()[member].byte_size());
  }
}

void CallBlocks::unpack(std::size_t output) const {
  const Block& block = layout_.outputs[output];
  if (!block.is_packed()) return;
  for (const auto& [member, offset] : std::views::zip(block.members, block.offsets)) {
    copy_bytes(call_.results[member], memory_.outputs[output] + offset,
               loaded_.output_types()[member].byte_size());
  }
}

}  // namespace pjrun::engine
