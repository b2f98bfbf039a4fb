#include "platform/machine/presence.h"

#include <algorithm>
#include <array>

#include "support/paths.h"

namespace pjrun {

namespace fs = std::filesystem;

std::optional<std::string> nvidia_gpu_absent(const fs::path& root) {
  // The second is WSL's, and the last two are Jetson's.
  for (const char* node : {"dev/nvidiactl", "dev/dxg", "dev/nvgpu", "dev/nvhost-gpu"}) {
    if (is_present(root / node)) return std::nullopt;
  }
  return "there is no NVIDIA GPU with a driver: /dev/nvidiactl is missing";
}

std::optional<std::string> amd_gpu_absent(const fs::path& root) {
  if (is_present(root / "dev/kfd")) return std::nullopt;
  return "there is no AMD GPU with a driver: /dev/kfd is missing";
}

std::optional<std::string> intel_gpu_absent(const fs::path& root) {
  for (const fs::path& node : children_of(root / "dev/dri", "renderD")) {
    if (read_setting(root / "sys/class/drm" / node.filename() / "device/vendor") == "0x8086")
      return std::nullopt;
  }
  return "there is no Intel GPU with a driver: /dev/dri has no Intel render node";
}

bool is_tpu(unsigned vendor, unsigned device) {
  constexpr std::array chips = {0x27U, 0x56U, 0x5eU, 0x62U, 0x63U, 0x6fU, 0x76U, 0x7cU, 0x83U};
  return vendor == 0x1ae0 && std::ranges::contains(chips, device);
}

std::optional<std::string> tpu_absent(const fs::path& root) {
  const auto id_in = [](const fs::path& file) {
    return std::strtoul(read_setting(file).c_str(), nullptr, 16);
  };
  // A server has hundreds of PCI devices, so look first for the nodes of the TPU's two drivers.
  if (is_present(root / "dev/accel0") || is_present(root / "dev/vfio")) {
    for (const fs::path& device : children_of(root / "sys/bus/pci/devices")) {
      if (is_tpu(id_in(device / "vendor"), id_in(device / "device"))) {
        return std::nullopt;
      }
    }
  }
  return "there is no TPU on the PCI bus";
}

}  // namespace pjrun
