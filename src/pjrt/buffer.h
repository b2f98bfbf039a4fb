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

  /// Copies row-major data. It may change as soon as this returns.
  static Buffer upload(const SharedClient& client, int device, const ArrayType& type,
                       const std::byte* data);

  /// A buffer that is `data` itself, if the device can use host memory so. `data` must outlive
  /// it, and is written to only if the buffer is donated.
  static std::optional<Buffer> alias(const SharedClient& client, int device, const ArrayType& type,
                                     std::byte* data);

  /// Waits for the array, and copies it out in row-major order.
  void download(const ArrayType& type, std::byte* to) const;

  /// Null if the plugin does not tell.
  const void* address() const;
};

}  // namespace pjrun::pjrt
