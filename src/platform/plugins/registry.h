#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "platform/plugins/provider.h"

namespace pjrun::plugins {

struct Selection {
  /// Null for the CPU with no plugin, which has only the direct engine.
  std::shared_ptr<const Provider> provider;
  int ordinal = 0;

  std::string platform() const { return provider ? provider->platform() : "cpu"; }
  std::string name() const { return platform() + ":" + std::to_string(ordinal); }
  /// A device for each partition of a program, from this one on. It opens the plugin.
  std::vector<int> device_ids(int count) const;
};

/// The plugins in the options or else in $PJRT_PLUGIN_PATH. A folder stands for those inside it.
std::vector<std::filesystem::path> named_plugins(const RuntimeOptions& options);

/// Decides which plugin serves which platform. It is thread-safe, and tries no more plugins than
/// each question needs.
class Registry {
 public:
  /// `options` and `cache` must outlive it.
  Registry(const RuntimeOptions& options, const DiskCache& cache,
           std::filesystem::path system_root = "/");

  /// The device of that name. With no name, the default one or else `fallback`, or else the best.
  /// It must be among `platforms`, unless that is empty.
  Selection select(std::string_view device, std::span<const std::string> platforms = {},
                   std::string_view fallback = {});

  /// The same device, from a client with room for a program of `count` devices if one can be made.
  Selection widen(const Selection& selection, int count);

  /// Whether the name, or else the default device, is the first CPU or is left open.
  bool may_be_first_cpu(std::string_view device);

  /// A plugin of that platform, whether or not its device is here. It is not tried.
  std::filesystem::path find_compiler(std::string_view platform);
  const Surroundings& surroundings();

  /// Accelerators first.
  std::vector<std::shared_ptr<const Provider>> usable();

 private:
  using Providers = std::vector<std::shared_ptr<const Provider>>;
  struct Attempt {
    std::shared_ptr<const Provider> provider;
    std::string refusal;
  };

  const Providers& named();
  Attempt try_backend(const Backend& backend, bool asked_for);
  Attempt try_platform(std::string_view platform, bool asked_for);
  std::string default_device();
  Selection select_named(std::string_view device);
  Selection select_best(std::span<const std::string> platforms);
  std::string existing_devices();
  void require_no_join() const;

  const RuntimeOptions& options_;
  const DiskCache& cache_;
  std::filesystem::path system_root_;
  std::recursive_mutex mutex_;
  std::optional<Surroundings> surroundings_;
  std::optional<Providers> named_;
  std::map<const Backend*, Attempt> attempts_;
  std::map<int, std::shared_ptr<const Provider>> wide_cpus_;  ///< By device count.
};

}  // namespace pjrun::plugins
