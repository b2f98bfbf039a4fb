#include "platform/plugins/cuda_setup.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "support/child_process.h"
#include "support/fail.h"
#include "support/host.h"
#include "support/paths.h"
#include "support/text.h"

namespace pjrun::plugins {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view ptxas_in_root = "bin/ptxas";
constexpr std::string_view libdevice_in_root = "nvvm/libdevice/libdevice.10.bc";

struct Companion {
  std::string_view name;
  int version_in_cuda12;
  int version_in_cuda13;
};

// Each comes after those that it needs.
constexpr auto companions = std::to_array<Companion>({
    {"cudart", 12, 13},
    {"nvrtc", 12, 13},
    {"nvJitLink", 12, 13},
    {"cublasLt", 12, 13},
    {"cublas", 12, 13},
    {"nccl", 2, 2},
    {"cupti", 12, 13},
    {"cusparse", 12, 12},
    {"cusolver", 11, 12},
    {"cufft", 11, 12},
    {"nvshmem_host", 3, 3},
    {"cudnn", 9, 9},
});

std::vector<fs::path> cuda_roots(int major, std::span<const fs::path> package_roots,
                                 const fs::path& system_root) {
  std::vector<fs::path> roots;
  for (const char* variable : {"PJRUN_CUDA_PATH", "CUDA_HOME", "CUDA_PATH"}) {
    if (const auto named = environment_variable(variable)) roots.push_back(fs::absolute(*named));
  }
  for (const fs::path& packages : package_roots) {
    for (const fs::path& wheel : children_of(packages / "nvidia")) roots.push_back(wheel);
  }
  const std::vector<fs::path> toolkits =
      children_of(system_root / "usr/local", std::format("cuda-{}", major));
  roots.insert(roots.end(), toolkits.rbegin(), toolkits.rend());
  for (const char* toolkit : {"usr/local/cuda", "opt/cuda", "usr/lib/cuda", "usr"})
    roots.push_back(system_root / toolkit);
  return roots;
}

std::optional<int> major_version_of(const fs::path& ptxas) {
  try {
    // It prints "Cuda compilation tools, release 13.0, V13.0.88".
    const ChildOutcome outcome =
        run_child({.arguments = {ptxas, "--version"}, .timeout = Seconds(10)});
    const std::vector<std::string_view> words = split(outcome.output, " .,\n");
    const auto release = std::ranges::find(words, "release");
    return words.end() - release < 2 ? std::nullopt : parse_number<int>(release[1]);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// XLA takes ptxas and libdevice from one folder, so one that has both comes first.
std::optional<fs::path> choose_data_folder(int major, std::span<const fs::path> roots) {
  std::optional<fs::path> only_ptxas;
  std::optional<fs::path> only_libdevice;
  for (const fs::path& root : roots) {
    const bool has_libdevice = is_present(root / libdevice_in_root);
    if (!is_present(root / ptxas_in_root)) {
      if (has_libdevice && !only_libdevice) only_libdevice = root;
    } else if (major_version_of(root / ptxas_in_root) == major) {
      if (has_libdevice) return root;
      if (!only_ptxas) only_ptxas = root;
    }
  }
  return only_ptxas ? only_ptxas : only_libdevice;
}

std::optional<fs::path> find_library(const std::string& file, std::span<const fs::path> roots) {
  const std::array<std::string, 4> folders = {"lib", "lib64", "extras/CUPTI/lib64",
                                              std::format("lib/{}-linux-gnu", processor_name)};
  for (const fs::path& root : roots) {
    for (const std::string& folder : folders) {
      if (is_present(root / folder / file)) return root / folder / file;
    }
  }
  return std::nullopt;
}

/// Some libraries keep their file names from one CUDA to the next, so only the runtime beside them
/// tells which they are for.
bool is_of_another_cuda(const fs::path& root, int major) {
  const auto has_runtime = [&](int version) {
    return find_library(
               version == 11 ? "libcudart.so.11.0" : std::format("libcudart.so.{}", version),
               {&root, 1})
        .has_value();
  };
  return !has_runtime(major) && std::ranges::any_of(std::array{11, 12, 13, 14}, has_runtime);
}

}  // namespace

Attributes CudaSetup::environment() const {
  if (!mosaic_runtime) return {};
  return {{"MOSAIC_GPU_RUNTIME_LIB_PATH", mosaic_runtime->native()}};
}

std::vector<std::string> CudaSetup::warnings() const {
  std::vector<std::string> lines;
  if (!ptxas)
    lines.emplace_back(
        "ptxas of the plugin's CUDA version is missing, so the driver's compiler is used");
  if (!libdevice)
    lines.emplace_back(
        "libdevice.10.bc is missing, so programs that use math functions will not compile");
  return lines;
}

std::vector<std::string> CudaSetup::notes() const {
  std::vector<std::string> lines = warnings();
  for (const std::optional<fs::path>& tool : {ptxas, libdevice, mosaic_runtime}) {
    if (tool) lines.push_back("uses " + tool->native());
  }
  for (const fs::path& library : libraries) lines.push_back("uses " + library.native());
  if (!missing_libraries.empty())
    lines.push_back("not found, and left to the system's loader: " + list_of(missing_libraries));
  return lines;
}

std::string CudaSetup::identity() const {
  std::string text = nvidia_driver_version();
  for (const std::optional<fs::path>& tool : {ptxas, libdevice, mosaic_runtime}) {
    if (tool) text += file_identity(*tool);
  }
  for (const fs::path& library : libraries) text += file_identity(library);
  // The rest, and the driver's library, come from the system's loader, which looks in these places.
  std::vector<fs::path> places = {"/etc/ld.so.cache"};
  const std::string folders = environment_variable("LD_LIBRARY_PATH").value_or("");
  for (const fs::path folder : split(folders, ":;")) {
    places.push_back(folder / "libcuda.so.1");
    for (const std::string& name : missing_libraries) places.push_back(folder / name);
  }
  for (const fs::path& place : places) text += is_present(place) ? file_identity(place) : "";
  return text;
}

std::string nvidia_driver_version() { return read_setting("/proc/driver/nvidia/version"); }

CudaSetup find_cuda(int major, std::span<const fs::path> package_roots,
                    const fs::path& system_root) {
  std::vector<fs::path> roots = cuda_roots(major, package_roots, system_root);
  CudaSetup setup;
  if (const auto folder = choose_data_folder(major, roots)) {
    setup.compile_flags["xla_gpu_cuda_data_dir"] = folder->native();
    if (is_present(*folder / ptxas_in_root)) setup.ptxas = *folder / ptxas_in_root;
    if (is_present(*folder / libdevice_in_root)) setup.libdevice = *folder / libdevice_in_root;
  }
  if (!setup.ptxas)
    setup.compile_flags["xla_gpu_unsafe_fallback_to_driver_on_ptxas_not_found"] = true;
  for (const fs::path& packages : package_roots | std::views::take(1)) {
    const fs::path runtime =
        packages / std::format("jax_cuda{}_plugin/libmosaic_gpu_runtime.so", major);
    if (is_present(runtime)) setup.mosaic_runtime = runtime;
  }
  std::erase_if(roots, [major](const fs::path& root) { return is_of_another_cuda(root, major); });
  for (const Companion& companion : companions) {
    const std::string file =
        std::format("lib{}.so.{}", companion.name,
                    major == 12 ? companion.version_in_cuda12 : companion.version_in_cuda13);
    if (auto path = find_library(file, roots)) {
      setup.libraries.push_back(std::move(*path));
    } else {
      setup.missing_libraries.push_back(file);
    }
  }
  return setup;
}

}  // namespace pjrun::plugins
