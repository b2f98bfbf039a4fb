#include <array>
#include <atomic>
#include <mutex>

#include "kernels/builtins.h"
#include "kernels/ffi/registry.h"
#include "pjrt/extensions.h"
#include "support/fail.h"

// A plugin takes a handler as a bare function pointer, so each gets one from a fixed set.

namespace pjrun::kernels {
namespace {

constexpr std::size_t max_handlers = 512;

using Entry = ffi::Failure* (*)(CustomCall::Frame*);

std::array<std::atomic<const Handler*>, max_handlers> handlers;

[[gnu::noinline]] ffi::Failure* enter(std::size_t slot, CustomCall::Frame& frame) noexcept {
  if (frame.extension != nullptr && frame.extension->type == ffi::metadata_extension) {
    // A plugin silently drops a handler whose version is newer than its own.
    ffi::Metadata& metadata = *static_cast<ffi::MetadataExtension*>(frame.extension)->metadata;
    metadata.version =
        frame.api == nullptr ? ffi::ApiVersion{.major = 0, .minor = 1} : frame.api->version;
    metadata.traits = 0;
    return nullptr;
  }
  try {
    (*handlers[slot])(frame);
    return nullptr;
  } catch (const Error& error) {
    ffi::ErrorCreateArgs failure = {.message = error.what(), .code = status_number(error.code())};
    return frame.api->functions[ffi::error_create](&failure);
  }
}

template <std::size_t... Slots>
constexpr std::array<Entry, max_handlers> make_entries(std::index_sequence<Slots...> /*all*/) {
  return {[](CustomCall::Frame* frame) { return enter(Slots, *frame); }...};
}

/// The same one each time, since a plugin accepts a handler again but not another in its place.
Entry entry_for(const Handler& handler) {
  static constexpr std::array entries = make_entries(std::make_index_sequence<max_handlers>());
  for (std::size_t slot = 0; slot < max_handlers; ++slot) {
    const Handler* held = nullptr;
    if (handlers[slot].compare_exchange_strong(held, &handler) || held == &handler)
      return entries[slot];
  }
  fail(ErrorCode::resource_exhausted, "a process may use at most {} custom call targets",
       max_handlers);
}

}  // namespace

void register_with_plugin(const pjrt::Plugin& plugin, std::span<const std::string> targets,
                          std::string_view platform) {
  // XLA's registry has no lock of its own.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  for (const std::string& target : targets) {
    if (const Handler* handler = find_handler(target, platform)) {
      pjrt::register_ffi_handler(plugin, target, reinterpret_cast<void*>(entry_for(*handler)),
                                 platform);
    }
    // All of pjrun's own on a GPU are linear algebra.
    if (platform != "cpu" && find_builtin(target, platform))
      pjrt::register_as_batch_partitionable(plugin, target);
  }
}

}  // namespace pjrun::kernels
