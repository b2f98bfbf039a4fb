#pragma once

#include <filesystem>
#include <memory>
#include <string_view>
#include <vector>

#include "pjrun/api.h"
#include "pjrun/device.h"
#include "pjrun/diagnosis.h"
#include "pjrun/function.h"
#include "pjrun/options.h"

namespace pjrun {

/// Finds devices and loads programs. It is thread-safe, and opens a plugin only on first need.
/// Copies are handles to one runtime; separately made runtimes are independent.
class PJRUN_API Runtime {
 public:
  explicit Runtime(RuntimeOptions options = {});

  /// The process-wide runtime, made on first use.
  static Runtime global();
  /// Sets its options. Throws if they were already set, or if it is already in use.
  static void configure_global(RuntimeOptions options);
  /// Drops it, so that it can start anew. Functions and handles that exist keep working.
  static void shut_down_global();

  /// Loads a jax.export file, or StableHLO as text or bytecode. Compiled code is cached on disk.
  Function load(const std::filesystem::path& model, const LoadOptions& options = {}) const;
  Function load_from_memory(std::string_view model, const LoadOptions& options = {}) const;

  /// Every usable device, accelerators first. This opens their plugins.
  std::vector<Device> devices() const;
  std::vector<PluginInfo> plugins() const;
  /// Takes a name such as "gpu" or "cuda:1", in any letter case.
  Device device(std::string_view name) const;
  Device default_device() const { return device(""); }
  MemoryUsage memory_usage(const Device& device) const;

  /// Searches for plugins, and explains the outcome. None is opened in this process.
  Diagnosis diagnose() const;

  struct State;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace pjrun
