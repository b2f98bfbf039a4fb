#include "fake_gpu.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "kernels/ffi/ffi_abi.h"
#include "pjrt/extension_abi.h"

namespace fake_gpu {
namespace {

namespace ffi = pjrun::ffi;
using Frame = pjrun::CustomCall::Frame;
using Handler = ffi::Failure* (*)(Frame*);

const PJRT_Api* real_api = nullptr;
const pjrun::pjrt::FfiExtension* real_ffi = nullptr;
std::vector<Handler> handlers;
/// The fake driver's streams are numbers, and one that waits for another takes its number.
int import_stream = 0;

struct Transfer {
  char* host;
  std::string bytes;
  bool is_upload;
};
std::mutex transfers_mutex;
std::map<PJRT_Event*, Transfer> transfers;
FakeTraffic traffic;

void require(bool holds, const char* fault) {
  if (holds) return;
  std::fputs(fault, stderr);
  std::abort();
}

PJRT_Error* await_and_destroy(PJRT_Event* event) {
  PJRT_Event_Await_Args wait = {.struct_size = sizeof wait, .event = event};
  PJRT_Error* error = real_api->PJRT_Event_Await(&wait);
  PJRT_Event_Destroy_Args drop = {.struct_size = sizeof drop, .event = event};
  real_api->PJRT_Event_Destroy(&drop);
  return error;
}

std::int64_t option(const PJRT_Client_Create_Args& args, std::string_view name,
                    std::int64_t otherwise) {
  for (const PJRT_NamedValue& value : std::span(args.create_options, args.num_options)) {
    if (std::string_view(value.name, value.name_size) == name) return value.int64_value;
  }
  return otherwise;
}

template <class Value, class Serve>
ffi::Failure* answer(void* arguments, Serve serve) {
  serve(static_cast<ffi::HandleArgs<Value>*>(arguments)->value);
  return nullptr;
}

template <std::size_t Slot>
ffi::Failure* run_as_on_gpu(Frame* frame) {
  if (frame->extension != nullptr) return handlers[Slot](frame);
  ffi::Api api = *frame->api;
  api.functions[ffi::stream_get] = [](void* args) {
    return answer<void*>(args, [](void*& stream) { stream = &handlers; });
  };
  api.functions[ffi::memory_allocate] = [](void* args) {
    return answer<ffi::Allocation>(args,
                                   [](auto& wanted) { wanted.data = std::malloc(wanted.size); });
  };
  api.functions[ffi::memory_free] = [](void* args) {
    return answer<ffi::Release>(args, [](auto& given) { std::free(given.data); });
  };
  Frame copy = *frame;
  copy.api = &api;
  return handlers[Slot](&copy);
}

template <std::size_t... Slots>
PJRT_Error* register_handler(pjrun::pjrt::RegisterHandlerArgs args,
                             std::index_sequence<Slots...> /*all*/) {
  if (std::string_view(args.platform, args.platform_size) != "cuda") std::abort();
  const auto handler = reinterpret_cast<Handler>(args.handler);
  if (std::ranges::contains(handlers, handler)) return nullptr;
  args.handler = reinterpret_cast<void*>(std::array{run_as_on_gpu<Slots>...}.at(handlers.size()));
  args.platform = "Host";
  handlers.push_back(handler);
  return real_ffi->register_handler(&args);
}

/// Its "stream" is a count of the waits put on it.
PJRT_Error* wait_on_stream(pjrun::pjrt::WaitStreamArgs* args) {
  ++*static_cast<int*>(args->stream);
  PJRT_Buffer_ReadyEvent_Args ready = {.struct_size = sizeof ready, .buffer = args->buffer};
  real_api->PJRT_Buffer_ReadyEvent(&ready);
  return await_and_destroy(ready.event);
}

}  // namespace

PJRT_Error* exchange_topologies(const PJRT_Client_Create_Args& args, PJRT_CallbackError make_error,
                                std::string& log) {
  const std::int64_t count = option(args, "num_nodes", 1);
  const std::int64_t self = option(args, "node_id", 0);
  if (count == 1) return nullptr;
  PJRT_Error* error = nullptr;
  const auto put = [&](const std::string& key, const std::string& value) {
    PJRT_KeyValuePutCallback_Args call = {.key = key.data(),
                                          .key_size = key.size(),
                                          .value = value.data(),
                                          .value_size = value.size(),
                                          .callback_error = &make_error,
                                          .user_arg = args.kv_put_user_arg};
    if (error == nullptr) error = args.kv_put_callback(&call);
  };
  const auto get = [&](const std::string& key) {
    PJRT_KeyValueGetCallback_Args call = {.key = key.data(),
                                          .key_size = key.size(),
                                          .timeout_in_ms = 20'000,
                                          .callback_error = &make_error,
                                          .user_arg = args.kv_get_user_arg};
    if (error == nullptr) error = args.kv_get_callback(&call);
    if (error != nullptr) return std::string();
    std::string value(call.value, call.value_size);
    call.value_deleter_callback(call.value);
    return value;
  };
  // A real topology is binary.
  put("local_topology/cuda/" + std::to_string(self), std::string(1, '\0') + std::to_string(self));
  if (self == 0) {
    std::string all;
    for (std::int64_t rank = 0; rank < count && error == nullptr; ++rank)
      all += get("local_topology/cuda/" + std::to_string(rank)).erase(0, 1);
    put("global_topology/cuda", all);
  }
  log += "ranks=" + get("global_topology/cuda");
  return error;
}

PJRT_Extension_Base* extensions(const PJRT_Api& real) {
  using pjrun::pjrt::FfiExtension;
  using pjrun::pjrt::StreamExtension;
  real_api = &real;
  for (const PJRT_Extension_Base* next = real.extension_start; next != nullptr; next = next->next) {
    if (next->type == FfiExtension::type) real_ffi = reinterpret_cast<const FfiExtension*>(next);
  }
  static StreamExtension streams = {.base = {sizeof streams, PJRT_Extension_Type_Stream},
                                    .get_stream = [](auto* args) -> PJRT_Error* {
                                      args->stream = &import_stream;
                                      return nullptr;
                                    },
                                    .wait_stream = wait_on_stream};
  static FfiExtension calls = {.base = {sizeof calls, PJRT_Extension_Type_FFI, &streams.base},
                               .register_handler = [](auto* args) {
                                 return register_handler(*args, std::make_index_sequence<16>());
                               }};
  return &calls.base;
}

bool takes_stream(std::intptr_t stream) {
  return stream == 0 || (stream == reinterpret_cast<std::intptr_t>(&import_stream) &&
                         std::exchange(import_stream, 0) != 0);
}

PJRT_Error* upload(PJRT_Client_BufferFromHostBuffer_Args* args) {
  const bool is_late = std::exchange(args->host_buffer_semantics,
                                     PJRT_HostBufferSemantics_kImmutableOnlyDuringCall) !=
                       PJRT_HostBufferSemantics_kImmutableOnlyDuringCall;
  if (PJRT_Error* error = real_api->PJRT_Client_BufferFromHostBuffer(args)) return error;
  PJRT_Buffer_OnDeviceSizeInBytes_Args size = {.struct_size = sizeof size, .buffer = args->buffer};
  real_api->PJRT_Buffer_OnDeviceSizeInBytes(&size);
  const std::scoped_lock lock(transfers_mutex);
  ++traffic.uploads;
  traffic.bytes_up += size.on_device_size_in_bytes;
  auto* host = static_cast<char*>(const_cast<void*>(args->data));
  if (is_late && size.on_device_size_in_bytes != 0)
    transfers[args->done_with_host_buffer] = {host, {host, size.on_device_size_in_bytes}, true};
  return nullptr;
}

PJRT_Error* download(PJRT_Buffer_ToHostBuffer_Args* args) {
  // It is on the heap even if it is short, and so stays where it is.
  Transfer transfer = {static_cast<char*>(args->dst), std::string(args->dst_size + 32, '\0'),
                       false};
  transfer.bytes.resize(args->dst_size);
  args->dst = transfer.bytes.data();
  if (PJRT_Error* error = real_api->PJRT_Buffer_ToHostBuffer(args)) return error;
  const std::scoped_lock lock(transfers_mutex);
  ++traffic.downloads;
  traffic.bytes_down += args->dst_size;
  transfers.emplace(args->event, std::move(transfer));
  return nullptr;
}

PJRT_Error* launch(PJRT_LoadedExecutable_Execute_Args* args) {
  if (PJRT_Error* error = real_api->PJRT_LoadedExecutable_Execute(args)) return error;
  const std::scoped_lock lock(transfers_mutex);
  ++traffic.launches;
  for (PJRT_Buffer* argument : std::span(args->argument_lists[0], args->num_args)) {
    PJRT_Buffer_IsDeleted_Args query = {.struct_size = sizeof query, .buffer = argument};
    real_api->PJRT_Buffer_IsDeleted(&query);
    traffic.donations += query.is_deleted ? 1 : 0;
  }
  return nullptr;
}

PJRT_Error* await(PJRT_Event_Await_Args* args) {
  PJRT_Error* error = real_api->PJRT_Event_Await(args);
  const std::scoped_lock lock(transfers_mutex);
  if (const auto ended = transfers.extract(args->event)) {
    const auto& [host, bytes, is_upload] = ended.mapped();
    if (!is_upload) bytes.copy(host, bytes.size());
    require(std::string_view(host, bytes.size()) == bytes, "memory changed during its upload\n");
  }
  return error;
}

PJRT_Error* destroy_event(PJRT_Event_Destroy_Args* args) {
  const std::scoped_lock lock(transfers_mutex);
  require(!transfers.contains(args->event), "nothing waits for a transfer\n");
  return real_api->PJRT_Event_Destroy(args);
}

FakeTraffic take_traffic() {
  const std::scoped_lock lock(transfers_mutex);
  return std::exchange(traffic, {});
}

}  // namespace fake_gpu
