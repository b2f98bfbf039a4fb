#include "pjrt/client.h"

#include <algorithm>
#include <span>

#include "pjrt/named_values.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun::pjrt {

void Client::Destroy::operator()(PJRT_Client* client) const noexcept {
  if (!is_inherited()) api->try_call(PJRUN_SLOT(Client_Destroy), {.client = client});
}

const Api& Client::api() const {
  if (is_inherited()) {
    fail(ErrorCode::failed_precondition,
         "this process is a fork, which lacks the plugin's threads; load the model again here, or "
         "use the direct engine");
  }
  return plugin_->api();
}

Client::Client(const Plugin& plugin, const Attributes& options, std::optional<Exchange> exchange)
    : plugin_(&plugin), exchange_(std::move(exchange)), client_(nullptr, Destroy{&plugin.api()}) {
  const std::vector<PJRT_NamedValue> values = to_named_values(options);
  PJRT_Client_Create_Args request = {.create_options = values.data(), .num_options = values.size()};
  if (exchange_) exchange_->install(request);
  client_.reset(api().call(PJRUN_SLOT(Client_Create), request).client);

  const auto name = api().call(PJRUN_SLOT(Client_PlatformName), {.client = raw()});
  platform_ = lowercase({name.platform_name, name.platform_name_size});
  if (platform_ == "sycl") platform_ = "oneapi";

  const auto list = api().call(PJRUN_SLOT(Client_AddressableDevices), {.client = raw()});
  raw_devices_.assign(list.addressable_devices,
                      list.addressable_devices + list.num_addressable_devices);
  for (PJRT_Device* device : raw_devices_) devices_.push_back(describe_device(device));
}

Device Client::describe_device(PJRT_Device* raw) const {
  PJRT_DeviceDescription* about =
      api().call(PJRUN_SLOT(Device_GetDescription), {.device = raw}).device_description;
  Device device = {
      .platform = platform_,
      .ordinal = static_cast<int>(devices_.size()),
      .id = api().call(PJRUN_SLOT(DeviceDescription_Id), {.device_description = about}).id,
  };
  if (const auto reply = api().try_call(PJRUN_SLOT(DeviceDescription_ProcessIndex),
                                        {.device_description = about})) {
    device.process_index = reply->process_index;
  }
  if (const auto reply =
          api().try_call(PJRUN_SLOT(DeviceDescription_Kind), {.device_description = about})) {
    device.kind.assign(reply->device_kind, reply->device_kind_size);
  }
  if (const auto reply = api().try_call(PJRUN_SLOT(DeviceDescription_DebugString),
                                        {.device_description = about})) {
    device.debug_string.assign(reply->debug_string, reply->debug_string_size);
  }
  if (const auto reply =
          api().try_call(PJRUN_SLOT(DeviceDescription_Attributes), {.device_description = about})) {
    device.attributes = to_attributes(reply->attributes, reply->num_attributes);
  }
  if (const auto reply = api().try_call(PJRUN_SLOT(Device_LocalHardwareId), {.device = raw});
      reply && reply->local_hardware_id >= 0) {
    device.hardware_id = reply->local_hardware_id;
  }
  if (const auto reply = api().try_call(PJRUN_SLOT(Device_AddressableMemories), {.device = raw})) {
    for (PJRT_Memory* memory : std::span(reply->memories, reply->num_memories)) {
      const auto kind = api().try_call(PJRUN_SLOT(Memory_Kind), {.memory = memory});
      if (kind) device.memory_kinds.emplace_back(kind->kind, kind->kind_size);
    }
  }
  return device;
}

PluginInfo Client::describe() const {
  PluginInfo info = {
      .path = plugin_->path(),
      .platform = platform_,
      .api_version = plugin_->api_version(),
      .extensions = plugin_->extension_names(),
      .attributes = plugin_->attributes(),
  };
  if (const auto reply = api().try_call(PJRUN_SLOT(Client_PlatformVersion), {.client = raw()})) {
    info.platform_version.assign(reply->platform_version, reply->platform_version_size);
  }
  if (const auto version = plugin_->stablehlo_version())
    info.stablehlo_version = to_string(*version);
  if (const auto version = plugin_->oldest_stablehlo_version()) {
    info.oldest_stablehlo_version = to_string(*version);
  }
  return info;
}

int Client::ordinal_of(const PJRT_Device* device) const {
  const auto found = std::ranges::find(raw_devices_, device);
  if (found == raw_devices_.end())
    fail(ErrorCode::internal, "the plugin used a device that it did not list");
  return static_cast<int>(found - raw_devices_.begin());
}

PJRT_Memory* Client::raw_memory(int ordinal, std::string_view kind) const {
  const auto all =
      api().call(PJRUN_SLOT(Device_AddressableMemories), {.device = raw_device(ordinal)});
  for (PJRT_Memory* memory : std::span(all.memories, all.num_memories)) {
    const auto named = api().call(PJRUN_SLOT(Memory_Kind), {.memory = memory});
    if (std::string_view(named.kind, named.kind_size) == kind) return memory;
  }
  fail(ErrorCode::unimplemented, "the program wants {} memory, and {} has only: {}",
       printable(kind), devices_[ordinal].name(), list_of(devices_[ordinal].memory_kinds));
}

std::vector<int> Client::all_device_ids() const {
  const auto list = api().call(PJRUN_SLOT(Client_Devices), {.client = raw()});
  std::vector<int> ids;
  for (PJRT_Device* device : std::span(list.devices, list.num_devices)) {
    PJRT_DeviceDescription* about =
        api().call(PJRUN_SLOT(Device_GetDescription), {.device = device}).device_description;
    ids.push_back(api().call(PJRUN_SLOT(DeviceDescription_Id), {.device_description = about}).id);
  }
  std::ranges::sort(ids);
  return ids;
}

Attributes Client::topology_attributes() const {
  PJRT_TopologyDescription* topology =
      api().call(PJRUN_SLOT(Client_TopologyDescription), {.client = raw()}).topology;
  const auto reply = api().call(PJRUN_SLOT(TopologyDescription_Attributes), {.topology = topology});
  return to_attributes(reply.attributes, reply.num_attributes);
}

MemoryUsage Client::memory_usage(int ordinal) const {
  const auto stats =
      api().try_call(PJRUN_SLOT(Device_MemoryStats), {.device = raw_device(ordinal)});
  if (!stats) return {};
  MemoryUsage usage = {.in_use = stats->bytes_in_use};
  if (stats->peak_bytes_in_use_is_set) usage.peak = stats->peak_bytes_in_use;
  if (stats->bytes_limit_is_set) usage.limit = stats->bytes_limit;
  return usage;
}

}  // namespace pjrun::pjrt
