#pragma once

#include <cstddef>
#include <optional>

#include "pjrt/handle.h"
#include "pjrun/array.h"

namespace pjrun::pjrt {

/// Copies that are under way. They use host memory until they are done, so its end waits for them.
class Transfers {
 public:
  Transfers() = default;
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;
  ~Transfers();

  void add(Event done) { pending_.push_back(std::move(done)); }
  /// Throws if one failed.
  void finish();

 private:
  std::vector<Event> pending_;
};

/// An array on a device.
class Buffer : public Handle<PJRT_Buffer> {
 public:
  using Handle::Handle;

  /// Copies row-major data, which may change once `transfers` has finished, or at once if that is
  /// null. An empty `memory_kind` is the device's own memory.
  static Buffer upload(const SharedClient& client, int device, const ArrayType& type,
                       const std::byte* data, Transfers* transfers = nullptr,
                       std::string_view memory_kind = {});

  /// A buffer over someone else's device memory, which is ready once `stream`, one of the plugin's
  /// import streams, has done its work so far. `data` is dropped when the plugin has no more use
  /// for it.
  static Buffer view(const SharedClient& client, int device, const ArrayType& type,
                     std::shared_ptr<const void> data, void* stream);

  /// A buffer that is `data` itself, if the device can use host memory so. `data` must outlive
  /// it, and is written to only if the buffer is donated.
  static std::optional<Buffer> alias(const SharedClient& client, int device, const ArrayType& type,
                                     std::byte* data);

  /// Copies the array out in row-major order, once it is computed. It waits for that unless it is
  /// given `transfers`.
  void download(const ArrayType& type, std::byte* to, Transfers* transfers = nullptr) const;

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
