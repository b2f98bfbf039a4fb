#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pjrt/exchange.h"
#include "pjrt/plugin.h"
#include "pjrun/device.h"
#include "support/host.h"

namespace pjrun::pjrt {

/// A plugin's client and its devices. Everything made from it shares it, so it is destroyed last
/// whatever the order in which handles are dropped.
class Client {
 public:
  Client(const Plugin& plugin, const Attributes& options, std::optional<Exchange> exchange = {});
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  const Plugin& plugin() const noexcept { return *plugin_; }
  /// Throws if it is inherited.
  const Api& api() const;
  /// Whether this process is a fork of the one that made it. The plugin's threads are gone then, so
  /// using or destroying any of its objects could wait for ever.
  bool is_inherited() const noexcept { return client_.get_deleter().is_inherited(); }
  PJRT_Client* raw() const noexcept { return client_.get(); }

  /// In lower case, and by JAX's name for it.
  const std::string& platform() const noexcept { return platform_; }
  PluginInfo describe() const;

  /// Those of this process.
  const std::vector<Device>& devices() const noexcept { return devices_; }
  PJRT_Device* raw_device(int ordinal) const { return raw_devices_.at(ordinal); }
  /// Such as "pinned_host". Throws if the device has none of that kind.
  PJRT_Memory* raw_memory(int ordinal, std::string_view kind) const;
  MemoryUsage memory_usage(int ordinal) const;
  int ordinal_of(const PJRT_Device* device) const;
  /// Those of every process in the cluster, sorted.
  std::vector<int> all_device_ids() const;
  /// What the plugin says of the hardware.
  Attributes topology_attributes() const;

 private:
  struct Destroy {
    const Api* api;
    unsigned made_at_depth = fork_depth();
    bool is_inherited() const noexcept { return made_at_depth != fork_depth(); }
    void operator()(PJRT_Client* client) const noexcept;
  };
  Device describe_device(PJRT_Device* raw) const;

  const Plugin* plugin_;
  std::optional<Exchange> exchange_;
  std::unique_ptr<PJRT_Client, Destroy> client_;
  std::string platform_;
  std::vector<PJRT_Device*> raw_devices_;
  std::vector<Device> devices_;
};

using SharedClient = std::shared_ptr<const Client>;

}  // namespace pjrun::pjrt
