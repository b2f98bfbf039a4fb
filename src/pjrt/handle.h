#pragma once

#include <utility>

#include "pjrt/client.h"

namespace pjrun::pjrt {

inline void destroy(const Api& api, PJRT_Event* raw) noexcept {
  api.try_call(PJRUN_SLOT(Event_Destroy), {.event = raw});
}
inline void destroy(const Api& api, PJRT_Buffer* raw) noexcept {
  api.try_call(PJRUN_SLOT(Buffer_Destroy), {.buffer = raw});
}
inline void destroy(const Api& api, PJRT_Executable* raw) noexcept {
  api.try_call(PJRUN_SLOT(Executable_Destroy), {.executable = raw});
}
inline void destroy(const Api& api, PJRT_LoadedExecutable* raw) noexcept {
  api.try_call(PJRUN_SLOT(LoadedExecutable_Destroy), {.executable = raw});
}

/// Owns one of a client's objects, or none, and keeps the client alive.
template <class Raw>
class Handle {
 public:
  explicit Handle(SharedClient client, Raw* raw = nullptr) noexcept
      : client_(std::move(client)), raw_(raw) {}
  Handle(Handle&& other) noexcept
      : client_(std::move(other.client_)), raw_(std::exchange(other.raw_, nullptr)) {}
  Handle& operator=(Handle&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Handle() { reset(); }

  Raw* raw() const noexcept { return raw_; }
  const SharedClient& client() const noexcept { return client_; }
  const Api& api() const { return client_->api(); }

  /// Destroys the object, and takes another of the same client's.
  void reset(Raw* raw = nullptr) noexcept {
    if (raw_ != nullptr && !client_->is_inherited()) destroy(client_->plugin().api(), raw_);
    raw_ = raw;
  }

  void swap(Handle& other) noexcept {
    client_.swap(other.client_);
    std::swap(raw_, other.raw_);
  }

 private:
  SharedClient client_;
  Raw* raw_;
};

class Event : public Handle<PJRT_Event> {
 public:
  using Handle::Handle;

  bool is_ready() const { return api().call(PJRUN_SLOT(Event_IsReady), {.event = raw()}).is_ready; }

  /// Blocks until the work is done, and throws if it failed.
  void await() const { api().call(PJRUN_SLOT(Event_Await), {.event = raw()}); }
  /// The same for destructors, which have no use for the outcome.
  void await_quietly() const noexcept {
    if (raw() != nullptr && !client()->is_inherited())
      client()->plugin().api().try_call(PJRUN_SLOT(Event_Await), {.event = raw()});
  }
};

}  // namespace pjrun::pjrt
