#pragma once

#include <filesystem>
#include <optional>
#include <string>

// Each of these says why the machine under `root` has no such device, from /dev and /sys alone.

namespace pjrun {

std::optional<std::string> nvidia_gpu_absent(const std::filesystem::path& root);
std::optional<std::string> amd_gpu_absent(const std::filesystem::path& root);
std::optional<std::string> intel_gpu_absent(const std::filesystem::path& root);
std::optional<std::string> tpu_absent(const std::filesystem::path& root);

/// By PCI vendor and device id.
bool is_tpu(unsigned vendor, unsigned device);

}  // namespace pjrun
