#include "platform/plugins/backends.h"

#include <algorithm>
#include <format>

#include "pjrun/error.h"
#include "platform/machine/cuda_driver.h"
#include "platform/machine/presence.h"
#include "support/text.h"

namespace pjrun::plugins {

std::span<const Backend> backends() {
  static const std::vector<Backend> table = {
      {.name = "cuda13",
       .platform = "cuda",
       .aliases = {"gpu", "nvidia"},
       .libraries = {"jax_plugins/xla_cuda13/xla_cuda_plugin.so",
                     "xla_plugins/xla_cuda13_pjrt/xla_gpu_pjrt.so"},
       .requirements = {"jax-cuda13-plugin[with-cuda]==0.12.2"},
       .processors = {"x86_64", "aarch64"},
       .hardware_absent = nvidia_gpu_absent,
       .cuda_major = 13},
      {.name = "cuda12",
       .platform = "cuda",
       .libraries = {"jax_plugins/xla_cuda12/xla_cuda_plugin.so",
                     "xla_plugins/xla_cuda12_pjrt/xla_gpu_pjrt.so"},
       .requirements = {"jax-cuda12-plugin[with-cuda]==0.12.2"},
       .processors = {"x86_64", "aarch64"},
       .hardware_absent = nvidia_gpu_absent,
       .cuda_major = 12},
      {.name = "rocm",
       .platform = "rocm",
       .aliases = {"amd"},
       .libraries = {"jax_plugins/xla_rocm10/xla_rocm_plugin.so",
                     "jax_plugins/xla_rocm7/xla_rocm_plugin.so"},
       .requirements = {"jax-rocm7-pjrt==0.12.0"},
       .processors = {"x86_64"},
       .hardware_absent = amd_gpu_absent},
      {.name = "oneapi",
       .platform = "oneapi",
       .aliases = {"intel", "xpu"},
       .libraries = {"jax_plugins/xla_oneapi/xla_oneapi_plugin.so"},
       .requirements = {"jax-oneapi-plugin[with-oneapi]==0.11.2"},
       .processors = {"x86_64"},
       .hardware_absent = intel_gpu_absent},
      {.name = "tpu",
       .platform = "tpu",
       .libraries = {"libtpu/libtpu.so"},
       .requirements = {"libtpu==0.0.55.*"},
       .processors = {"x86_64"},
       .hardware_absent = tpu_absent},
      {.name = "cpu",
       .platform = "cpu",
       .libraries = {"xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"},
       .requirements = {"xla-cpu-pjrt==0.0.1"},
       .processors = {"x86_64", "aarch64"},
       .hardware_absent =
           [](const std::filesystem::path&) { return std::optional<std::string>(); }},
  };
  return table;
}

const Backend* backend_named(std::string_view name) {
  const std::string lower = lowercase(name);
  for (const Backend& backend : backends()) {
    if (backend.name == lower || backend.platform == lower ||
        std::ranges::contains(backend.aliases, lower)) {
      return &backend;
    }
  }
  return nullptr;
}

const Backend* backend_to_install(std::string_view name) {
  const Backend* backend = backend_named(name);
  if (backend == nullptr || backend->cuda_major == 0 || backend->name == lowercase(name))
    return backend;
  try {
    // CUDA 13 needs driver 580, and left out the GPUs before Turing.
    const CudaDriver& driver = CudaDriver::get();
    bool runs_cuda13 = driver.cuda_version() >= 13000;
    for (int ordinal = 0; ordinal < driver.device_count(); ++ordinal)
      runs_cuda13 &= driver.compute_capability(ordinal) >= 75;
    return runs_cuda13 ? backend : backend_named("cuda12");
  } catch (const Error&) {
    // With no driver, the plugin is for compiling ahead of time.
    return backend;
  }
}

const Backend* backend_of_file(const std::filesystem::path& plugin) {
  const Backend* same_file_name = nullptr;
  for (const Backend& backend : backends()) {
    for (const std::string_view library : backend.libraries) {
      if (plugin.native().ends_with(library)) return &backend;
      if (same_file_name == nullptr &&
          plugin.filename() == std::filesystem::path(library).filename()) {
        same_file_name = &backend;
      }
    }
  }
  return same_file_name;
}

std::string platform_names() {
  std::vector<std::string> names;
  for (const Backend& backend : backends()) {
    if (backend_named(backend.platform) != &backend) continue;
    names.emplace_back(backend.platform);
    if (!backend.aliases.empty()) names.back() += std::format(" ({})", join(backend.aliases, ", "));
  }
  return list_of(names);
}

}  // namespace pjrun::plugins
