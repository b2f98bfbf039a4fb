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

#include "plugins/provider.h"

namespace pjrun::plugins {

struct Selection {
  std::shared_ptr<const Provider> provider;
  int ordinal = 0;

  std::string name() const { return provider->platform() + ":" + std::to_string(ordinal); }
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

  /// Accelerators first.
  std::vector<std::shared_ptr<const Provider>> usable();

 private:
  using Providers = std::vector<std::shared_ptr<const Provider>>;
  struct Attempt {
    std::shared_ptr<const Provider> provider;
    std::string refusal;
  };

  const Surroundings& surroundings();
  const Providers& named();
  Attempt try_backend(const Backend& backend, bool asked_for);
  Attempt try_platform(std::string_view platform, bool asked_for);
  std::string default_device();
  Selection select_named(std::string_view device);
  Selection select_best(std::span<const std::string> platforms);
  std::string existing_devices();

  const RuntimeOptions& options_;
  const DiskCache& cache_;
  std::filesystem::path system_root_;
  std::recursive_mutex mutex_;
  std::optional<Surroundings> surroundings_;
  std::optional<Providers> named_;
  std::map<const Backend*, Attempt> attempts_;
};

}  // namespace pjrun::plugins
