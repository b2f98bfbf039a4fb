#include "pjrt/extensions.h"

#include "base/fail.h"
#include "base/memory.h"
#include "pjrt/extension_abi.h"

namespace pjrun::pjrt {
namespace {

template <class Args>
Args call(const Plugin& plugin, PJRT_Error* (*function)(Args*), std::string_view name,
          const std::type_identity_t<Args>& args) {
  if (function == nullptr) fail(ErrorCode::unimplemented, "the plugin does not have {}", name);
  Padded<Args> padded(args, sizeof args);
  if (PJRT_Error* error = function(&padded.value)) plugin.api().fail_with(error, name);
  return padded.value;
}

}  // namespace

const PJRT_Extension_Base& require_extension(const Plugin& plugin, std::uint32_t type,
                                             std::size_t size, std::string_view purpose) {
  for (const PJRT_Extension_Base* extension : plugin.extensions()) {
    if (load_unaligned<std::uint32_t>(&extension->type) == type && extension->struct_size >= size)
      return *extension;
  }
  fail(ErrorCode::unimplemented, "the plugin {} has no extension for {}", plugin.path().native(),
       purpose);
}

void order_stream_after(const Buffer& buffer, void* stream) {
  const Plugin& plugin = buffer.client()->plugin();
  call(plugin, require_extension<StreamExtension>(plugin, "streams").wait_stream,
       "PJRT_Wait_Until_Buffer_Ready_On_Stream", {.stream = stream, .buffer = buffer.raw()});
}

void register_ffi_handler(const Plugin& plugin, std::string_view target, void* handler,
                          std::string_view platform) {
  const std::string_view name = platform == "cpu"      ? "Host"
                                : platform == "oneapi" ? "sycl"
                                                       : platform;
  call(plugin, require_extension<FfiExtension>(plugin, "custom calls").register_handler,
       "PJRT_FFI_Register_Handler",
       {.target = target.data(),
        .target_size = target.size(),
        .handler = handler,
        .platform = name.data(),
        .platform_size = name.size()});
}

}  // namespace pjrun::pjrt
