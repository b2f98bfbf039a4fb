#pragma once

#include <cstddef>
#include <optional>

#include "engines/engine.h"
#include "engines/runner.h"
#include "support/memory.h"

namespace pjrun::engine {

/// A layout's blocks on the host. One with a single member is the call's own memory, and the packed
/// ones are copies.
class CallBlocks {
 public:
  /// `loaded` tells the types of the call's arrays. All of these must outlive it.
  CallBlocks(const CallLayout& layout, const CallMemory& call, const DeviceCode& loaded);

  BlockMemory& memory() noexcept { return memory_; }

  /// From the arguments' own memory.
  void pack(std::size_t parameter) const;
  /// To the results' own memory.
  void unpack(std::size_t output) const;

 private:
  const CallLayout& layout_;
  const CallMemory& call_;
  const DeviceCode& loaded_;
  BlockMemory memory_;
  AlignedBytes packed_;
  std::optional<pjrt::PinnedMemory> pinned_;
};

}  // namespace pjrun::engine
