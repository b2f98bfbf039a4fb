#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "platform/plugins/backends.h"
#include "platform/plugins/cuda_setup.h"
#include "platform/plugins/recipe.h"
#include "support/disk_cache.h"
#include "support/worker.h"

namespace pjrun::plugins {

/// What trying a plugin depends on.
struct Surroundings {
  const RuntimeOptions& options;
  std::vector<std::filesystem::path> roots;
  /// Where /dev, /sys and /usr are.
  std::filesystem::path system_root;
  /// Null to try each plugin afresh.
  const DiskCache* cache;
};

/// The CUDA that goes with a plugin. Wheels beside the plugin's own come first.
CudaSetup find_cuda_for(const std::filesystem::path& plugin, int major,
                        const Surroundings& surroundings);

/// A plugin that is known to start. This process opens it only when its client is needed.
class Provider {
 public:
  /// `backend` is null if the file's name tells nothing. Throws TaskFailure if it does not start.
  Provider(const std::filesystem::path& plugin, const Backend* backend,
           const Surroundings& surroundings);

  const std::string& platform() const noexcept { return platform_; }
  int device_count() const noexcept { return device_count_; }
  const ClientRecipe& recipe() const noexcept { return recipe_; }
  const std::optional<CudaSetup>& cuda() const noexcept { return cuda_; }

  /// Changes with any file that takes part in a compile.
  std::string identity() const;

  /// Whether its client spans the processes of a job.
  bool is_joined() const noexcept { return cluster_.join && rank_.count > 1 && is_gpu(platform_); }

  pjrt::SharedClient client() const;

 private:
  void configure(const std::filesystem::path& plugin, int cuda_major,
                 const Surroundings& surroundings);

  void keep_own_gpu();
  void bind_near_gpu() const;

  std::string platform_;
  int device_count_ = 0;
  ClientRecipe recipe_;
  std::optional<CudaSetup> cuda_;
  bool set_environment_;
  ClusterOptions cluster_;
  Rank rank_;
  mutable std::mutex mutex_;
  mutable pjrt::SharedClient client_;
};

}  // namespace pjrun::plugins
