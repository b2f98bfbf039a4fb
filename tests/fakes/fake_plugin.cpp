#include "fake_plugin.h"

#include <dlfcn.h>
#include <pjrt_c_api.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "fake_gpu.h"

#define SLOT(name) ((offsetof(PJRT_Api, PJRT_##name) - first_slot_offset) / sizeof(void*))

namespace {

using AnyFunction = PJRT_Error* (*)(void*);

constexpr std::size_t first_slot_offset = offsetof(PJRT_Api, PJRT_Error_Destroy);
constexpr std::size_t slot_count = (sizeof(PJRT_Api) - first_slot_offset) / sizeof(void*);
constexpr std::size_t extra_bytes = 32;

const PJRT_Api* real = nullptr;
std::set<std::string> habits;
std::string client_options;
std::atomic<int> calls = 0;
std::atomic<int> live = 0;
std::atomic<int> failing_call = 0;
std::atomic<bool> failure_is_sticky = false;

/// The one error that the fake makes itself.
char injected_error;
PJRT_Error* const injected = reinterpret_cast<PJRT_Error*>(&injected_error);

AnyFunction* slots_of(const PJRT_Api& table) {
  return reinterpret_cast<AnyFunction*>(reinterpret_cast<char*>(const_cast<PJRT_Api*>(&table)) +
                                        first_slot_offset);
}

void destroy_error(PJRT_Error_Destroy_Args* args) {
  --live;
  if (args->error != injected) real->PJRT_Error_Destroy(args);
}

void error_message(PJRT_Error_Message_Args* args) {
  if (args->error != injected) return real->PJRT_Error_Message(args);
  args->message = "an injected fault";
  args->message_size = std::strlen(args->message);
}

PJRT_Error* error_code(PJRT_Error_GetCode_Args* args) {
  if (args->error != injected) return real->PJRT_Error_GetCode(args);
  args->code =
      habits.contains("full") ? PJRT_Error_Code_RESOURCE_EXHAUSTED : PJRT_Error_Code_UNAVAILABLE;
  return nullptr;
}

std::string describe(const PJRT_NamedValue& option) {
  std::string text = std::string(option.name, option.name_size) + "=";
  switch (option.type) {
    case PJRT_NamedValue_kString: return text.append(option.string_value, option.value_size);
    case PJRT_NamedValue_kFloat: return text + std::to_string(option.float_value);
    case PJRT_NamedValue_kBool: return text + (option.bool_value ? "true" : "false");
    case PJRT_NamedValue_kInt64: return text + std::to_string(option.int64_value);
    default:
      for (const std::int64_t item : std::span(option.int64_array_value, option.value_size))
        text += std::to_string(item) + ",";
      return text;
  }
}

PJRT_Error* create_client(PJRT_Client_Create_Args* args) {
  if (habits.contains("abort")) std::abort();
  while (habits.contains("hang")) pause();
  if (habits.contains("no-driver")) return injected;
  if (!habits.contains("cuda") && !habits.contains("rocm")) return real->PJRT_Client_Create(args);

  client_options.clear();
  for (const PJRT_NamedValue& option : std::span(args->create_options, args->num_options))
    client_options += describe(option) + " ";
  if (PJRT_Error* error =
          fake_gpu::exchange_topologies(*args, [](auto...) { return injected; }, client_options))
    return error;
  const PJRT_NamedValue two_devices = {.struct_size = sizeof(PJRT_NamedValue),
                                       .name = "cpu_device_count",
                                       .name_size = 16,
                                       .type = PJRT_NamedValue_kInt64,
                                       .int64_value = 2,
                                       .value_size = 1};
  PJRT_Client_Create_Args own = {
      .struct_size = sizeof own, .create_options = &two_devices, .num_options = 1};
  PJRT_Error* error = real->PJRT_Client_Create(&own);
  args->client = own.client;
  return error;
}

void pose_as_gpu(std::size_t slot, void* args) {
  if (slot == SLOT(Client_PlatformName)) {
    static_cast<PJRT_Client_PlatformName_Args*>(args)->platform_name =
        habits.contains("rocm") ? "ROCM" : "CUDA";
    static_cast<PJRT_Client_PlatformName_Args*>(args)->platform_name_size = 4;
  } else if (slot == SLOT(Client_PlatformVersion)) {
    static_cast<PJRT_Client_PlatformVersion_Args*>(args)->platform_version = client_options.data();
    static_cast<PJRT_Client_PlatformVersion_Args*>(args)->platform_version_size =
        client_options.size();
  }
}

int handles_from_execute(const PJRT_LoadedExecutable_Execute_Args& args) {
  PJRT_LoadedExecutable_GetExecutable_Args get = {.struct_size = sizeof get,
                                                  .loaded_executable = args.executable};
  real->PJRT_LoadedExecutable_GetExecutable(&get);
  PJRT_Executable_NumOutputs_Args count = {.struct_size = sizeof count,
                                           .executable = get.executable};
  real->PJRT_Executable_NumOutputs(&count);
  PJRT_Executable_Destroy_Args drop = {.struct_size = sizeof drop, .executable = get.executable};
  real->PJRT_Executable_Destroy(&drop);
  return static_cast<int>(args.num_devices *
                          (count.num_outputs + (args.device_complete_events == nullptr ? 0 : 1)));
}

/// How many handles a successful call made, or -1 if it destroyed one.
int handles_made(std::size_t slot, void* args) {
  switch (slot) {
    case SLOT(Client_Create):
    case SLOT(Client_Compile):
    case SLOT(Executable_DeserializeAndLoad):
    case SLOT(LoadedExecutable_GetExecutable):
    case SLOT(Buffer_ReadyEvent):
    case SLOT(Client_CreateViewOfDeviceBuffer):
    case SLOT(Buffer_ToHostBuffer): return 1;
    case SLOT(Client_BufferFromHostBuffer): return 2;
    case SLOT(LoadedExecutable_Execute):
      return args == nullptr
                 ? 0
                 : handles_from_execute(*static_cast<PJRT_LoadedExecutable_Execute_Args*>(args));
    case SLOT(Client_Destroy):
    case SLOT(Event_Destroy):
    case SLOT(Buffer_Destroy):
    case SLOT(Executable_Destroy):
    case SLOT(LoadedExecutable_Destroy): return -1;
    default: return 0;
  }
}

/// As a newer plugin does, it expects members past the header's, and finds them zero.
void use_newer_members(PJRT_Client_PlatformName_Args* args) {
  auto* newer = reinterpret_cast<char*>(args + 1);
  const std::array<char, extra_bytes> zeros = {};
  if (args->struct_size < sizeof *args + extra_bytes ||
      std::memcmp(newer, zeros.data(), extra_bytes) != 0)
    std::abort();
  std::memset(newer, 1, extra_bytes);
}

PJRT_Error* create_view(PJRT_Client_CreateViewOfDeviceBuffer_Args* args) {
  // The CPU's plugin would refuse any stream.
  return fake_gpu::takes_stream(std::exchange(args->stream, 0))
             ? real->PJRT_Client_CreateViewOfDeviceBuffer(args)
             : injected;
}

template <class Args>
PJRT_Error* call_with(PJRT_Error* (*function)(Args*), void* args) {
  return function(static_cast<Args*>(args));
}

PJRT_Error* pass_on(std::size_t slot, void* args) {
  if (slot == SLOT(Client_Create)) return call_with(create_client, args);
  if (!habits.contains("cuda")) return slots_of(*real)[slot](args);
  switch (slot) {
    case SLOT(Client_CreateViewOfDeviceBuffer): return call_with(create_view, args);
    case SLOT(Client_BufferFromHostBuffer): return call_with(fake_gpu::upload, args);
    case SLOT(Buffer_ToHostBuffer): return call_with(fake_gpu::download, args);
    case SLOT(LoadedExecutable_Execute): return call_with(fake_gpu::launch, args);
    case SLOT(Event_Await): return call_with(fake_gpu::await, args);
    case SLOT(Event_Destroy): return call_with(fake_gpu::destroy_event, args);
    default: return slots_of(*real)[slot](args);
  }
}

PJRT_Error* serve(std::size_t slot, void* args) {
  const int number = ++calls;
  const bool fails =
      failing_call != 0 && (number == failing_call || (failure_is_sticky && number > failing_call));
  if (habits.contains("full") && slot == SLOT(LoadedExecutable_Execute)) {
    ++live;
    return injected;
  }
  PJRT_Error* error = nullptr;
  // A failed destroy still destroys, and a failed wait still waits.
  if (!fails || handles_made(slot, nullptr) < 0 || slot == SLOT(Event_Await)) {
    if (habits.contains("long") && slot == SLOT(Client_PlatformName))
      use_newer_members(static_cast<PJRT_Client_PlatformName_Args*>(args));
    error = pass_on(slot, args);
    if (error == nullptr) live += handles_made(slot, args);
    if (error == nullptr && (habits.contains("cuda") || habits.contains("rocm")))
      pose_as_gpu(slot, args);
  }
  if (fails && error == nullptr) error = injected;
  if (error != nullptr) ++live;
  return error;
}

template <std::size_t... Slots>
void fill_slots(PJRT_Api& table, std::index_sequence<Slots...> /*all*/) {
  ((slots_of(table)[Slots] = [](void* args) { return serve(Slots, args); }), ...);
}

void read_habits() {
  Dl_info self;
  dladdr(&injected_error, &self);
  std::ifstream file(std::string(self.dli_fname) + ".habits");
  habits.insert(std::istream_iterator<std::string>(file), {});
}

struct LongTable {
  PJRT_Api api;
  std::array<char, extra_bytes> newer_slots;
};

LongTable make_table() {
  read_habits();
  real = reinterpret_cast<const PJRT_Api* (*)()>(
      dlsym(dlopen(REAL_PLUGIN, RTLD_LAZY), "GetPjrtApi"))();
  PJRT_Api table = *real;
  fill_slots(table, std::make_index_sequence<slot_count>());
  table.PJRT_Error_Destroy = destroy_error;
  table.PJRT_Error_Message = error_message;
  table.PJRT_Error_GetCode = error_code;
  if (habits.contains("cuda")) table.extension_start = fake_gpu::extensions(*real);
  if (habits.contains("long")) table.struct_size = sizeof(LongTable);
  if (habits.contains("short")) {
    // It ends half-way through a slot. Calling that one or any later is fatal.
    constexpr std::size_t cut = SLOT(Buffer_OpaqueDeviceMemoryDataPointer);
    table.struct_size = first_slot_offset + cut * sizeof(void*) + 4;
    for (std::size_t slot = cut; slot < slot_count; ++slot)
      slots_of(table)[slot] = [](void*) -> PJRT_Error* { std::abort(); };
  }
  if (habits.contains("holes")) {
    for (const std::size_t slot :
         {SLOT(Plugin_Initialize), SLOT(Client_PlatformVersion), SLOT(DeviceDescription_Kind),
          SLOT(Device_MemoryStats), SLOT(Executable_Serialize), SLOT(Executable_Fingerprint),
          SLOT(Executable_GetCostAnalysis)}) {
      slots_of(table)[slot] = nullptr;
    }
  }
  if (habits.contains("no-execute")) table.PJRT_LoadedExecutable_Execute = nullptr;
  return {table};
}

}  // namespace

extern "C" __attribute__((visibility("default"))) const PJRT_Api*
GetPjrtApi() {  // NOLINT(readability-identifier-naming)
  static const LongTable table = make_table();
  return &table.api;
}

const FakeControl* fake_control() {
  static const FakeControl control = {
      .fail_call =
          [](int number, bool sticky) {
            calls = 0;
            failing_call = number;
            failure_is_sticky = sticky;
          },
      .calls = [] { return calls.load(); },
      .live_handles = [] { return live.load(); },
      .take_traffic = fake_gpu::take_traffic,
  };
  return &control;
}
