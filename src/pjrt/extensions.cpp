#include "pjrt/extensions.h"

#include "pjrt/extension_abi.h"
#include "support/fail.h"
#include "support/memory.h"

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

const PJRT_Extension_Base* find_extension(const Plugin& plugin, std::uint32_t type,
                                          std::size_t size) {
  for (const PJRT_Extension_Base* extension : plugin.extensions()) {
    if (load_unaligned<std::uint32_t>(&extension->type) == type && extension->struct_size >= size)
      return extension;
  }
  return nullptr;
}

}  // namespace

const PJRT_Extension_Base& require_extension(const Plugin& plugin, std::uint32_t type,
                                             std::size_t size, std::string_view purpose) {
  if (const PJRT_Extension_Base* extension = find_extension(plugin, type, size)) return *extension;
  fail(ErrorCode::unimplemented, "the plugin {} has no extension for {}", plugin.path().native(),
       purpose);
}

void* import_stream(const Client& client, int device) {
  const Plugin& plugin = client.plugin();
  return call(plugin, require_extension<StreamExtension>(plugin, "streams").get_stream,
              "PJRT_Get_Stream_For_External_Ready_Events", {.device = client.raw_device(device)})
      .stream;
}

void register_as_batch_partitionable(const Plugin& plugin, std::string_view target) {
  const auto* extension = reinterpret_cast<const PartitionerExtension*>(
      find_extension(plugin, PartitionerExtension::type, sizeof(PartitionerExtension)));
  if (extension == nullptr) return;
  call(plugin, extension->register_batch_partitionable, "PJRT_Register_Batch_Partitionable",
       {.target = target.data(), .target_size = target.size()});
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
