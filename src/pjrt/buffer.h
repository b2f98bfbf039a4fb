#pragma once

#include <cstddef>
#include <optional>

#include "pjrt/handle.h"
#include "pjrun/array.h"

namespace pjrun::pjrt {

/// An array on a device.
class Buffer : public Handle<PJRT_Buffer> {
 public:
  using Handle::Handle;

  /// Copies row-major data. It may change as soon as this returns, unless the caller says that
  /// it `stays` until the buffer's uses are done.
  static Buffer upload(const SharedClient& client, int device, const ArrayType& type,
                       const std::byte* data, bool stays = false);

  /// A buffer over someone else's device memory, which is ready once `stream` has done its work so
  /// far. `data` is dropped when the plugin has no more use for it.
  static Buffer view(const SharedClient& client, int device, const ArrayType& type,
                     std::shared_ptr<const void> data, void* stream);

  /// A buffer that is `data` itself, if the device can use host memory so. `data` must outlive
  /// it, and is written to only if the buffer is donated.
  static std::optional<Buffer> alias(const SharedClient& client, int device, const ArrayType& type,
                                     std::byte* data);

  /// Waits for the array, and copies it out in row-major order.
  void download(const ArrayType& type, std::byte* to) const;

  /// Null if the plugin does not tell.
  const void* address() const;

  Event ready_event() const;
};

/// Page-locks host memory while it lives, so that a GPU reaches it with no staging copy. It does
/// nothing where the plugin cannot.
class PinnedMemory {
 public:
  PinnedMemory(const SharedClient& client, std::span<std::byte> memory);

 private:
  std::shared_ptr<void> mapping_;
};

}  // namespace pjrun::pjrt
