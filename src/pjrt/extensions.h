#pragma once

#include <string_view>

#include "pjrt/buffer.h"

// PJRT's extensions, whose headers the CPU wheel lacks.

namespace pjrun::pjrt {

const PJRT_Extension_Base& require_extension(const Plugin& plugin, std::uint32_t type,
                                             std::size_t size, std::string_view purpose);

template <class Extension>
const Extension& require_extension(const Plugin& plugin, std::string_view purpose) {
  return reinterpret_cast<const Extension&>(
      require_extension(plugin, Extension::type, sizeof(Extension), purpose));
}

/// Makes later work on the stream wait until the buffer is computed.
void order_stream_after(const Buffer& buffer, void* stream);

/// A stream that `Buffer::view` takes. XLA refuses any but these, its own.
void* import_stream(const Client& client, int device);

/// Tells the compiler that the target treats each entry of a batch alone, so that a sharded batch
/// need not be gathered. The CPU's plugin has no way to be told.
void register_as_batch_partitionable(const Plugin& plugin, std::string_view target);

void register_ffi_handler(const Plugin& plugin, std::string_view target, void* handler,
                          std::string_view platform);

}  // namespace pjrun::pjrt
