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
#include "pjrun/topology.h"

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

  /// Loads a jax.export file, StableHLO as text or bytecode, or a bundle. Compiled code is cached
  /// on disk.
  Function load(const std::filesystem::path& model, const LoadOptions& options = {}) const;
  Function load_from_memory(std::string_view model, const LoadOptions& options = {}) const;

  /// Loads it with these weights bound for good, by name as `Function::bind` takes them. Whatever
  /// depends on them alone is computed now, and matrices are laid out for their products.
  Function load_folded(const std::filesystem::path& model, std::vector<NamedArray> weights,
                       const LoadOptions& options = {}) const;

  /// Writes a bundle with code for each target and each of `options.shapes`. A target is "cpu",
  /// "cpu:native", "x86_64", "aarch64", or a GPU topology as `Topology::parse` takes it, which need
  /// not be present. With no target, it is "cpu". A model that is a bundle keeps its own targets
  /// and shapes, unless others are given.
  std::vector<BundledCode> compile(const std::filesystem::path& model,
                                   const std::vector<std::string>& targets,
                                   const std::filesystem::path& output,
                                   const LoadOptions& options = {}) const;

  /// Writes STEM.o and STEM.h, which a C program links with nothing but libc and libm. The target
  /// is one of the CPU's above, "cortex-m7" or "riscv64".
  void compile_to_c(const std::filesystem::path& model, std::string_view target,
                    const std::filesystem::path& stem, LoadOptions options = {}) const;
  /// The same with these weights folded into the object, and left out of the C function's
  /// arguments.
  void compile_to_c(const std::filesystem::path& model, std::vector<NamedArray> weights,
                    std::string_view target, const std::filesystem::path& stem,
                    LoadOptions options = {}) const;

  /// An array over the caller's own row-major memory on that device, which must not change while
  /// the array or a run uses it; `data` is dropped after that. Runs wait for the work that is now
  /// on `stream`, a CUstream. Host memory is copied unless it is aligned to 64 bytes.
  DeviceArray view(const ArrayType& type, std::shared_ptr<const void> data,
                   std::string_view device = {}, void* stream = nullptr) const;
  /// The same. These take over the tensor, even if they throw.
  DeviceArray from_dlpack(DLManagedTensor* managed, void* stream = nullptr) const;
  DeviceArray from_dlpack_versioned(DLManagedTensorVersioned* managed,
                                    void* stream = nullptr) const;

  /// Every usable device, accelerators first. This opens their plugins.
  std::vector<Device> devices() const;
  std::vector<PluginInfo> plugins() const;
  /// Takes a name such as "gpu" or "cuda:1", in any letter case.
  Device device(std::string_view name) const;
  Device default_device() const { return device(""); }
  MemoryUsage memory_usage(const Device& device) const;

  /// Describes a GPU that is here, so that others can compile for it.
  Target target(std::string_view device = {}) const;

  /// Searches for plugins, and explains the outcome. None is opened in this process.
  Diagnosis diagnose() const;

  struct State;
  State& state() const noexcept { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

}  // namespace pjrun
