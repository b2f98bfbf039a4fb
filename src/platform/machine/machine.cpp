#include "pjrun/machine.h"

#include <algorithm>
#include <array>

#include "platform/machine/hwloc_topology.h"
#include "support/fail.h"
#include "support/file.h"
#include "support/text.h"

namespace pjrun {
namespace {

constexpr std::size_t max_xml_bytes = std::size_t{64} << 20;

template <class Predicate>
std::optional<std::size_t> first_where(const std::vector<Accelerator>& devices,
                                       Predicate predicate) {
  const auto found = std::ranges::find_if(devices, predicate);
  return found == devices.end() ? std::nullopt
                                : std::optional<std::size_t>(found - devices.begin());
}

}  // namespace

std::string_view to_string(Ecc ecc) {
  constexpr std::array names = {"unknown", "absent", "off", "on"};
  return names.at(static_cast<std::size_t>(ecc));
}

std::string_view to_string(LinkKind kind) {
  constexpr std::array names = {"none", "self", "PCIe", "NVLink", "NVSwitch", "XGMI", "XeLink"};
  return names.at(static_cast<std::size_t>(kind));
}

Machine Machine::this_host() {
  Survey survey = HwlocTopology::this_host().survey();
  survey_nvidia(survey);
  return std::move(survey).to_machine();
}

Machine Machine::from_xml(const std::filesystem::path& path) {
  return while_doing("cannot read " + path.native(), [&] {
    const SharedBytes file = File::open(path).read(max_xml_bytes);
    std::string xml(trim(plain_text(file.view())));
    // hwloc's own parser takes no carriage returns.
    std::erase(xml, '\r');
    return HwlocTopology::from_xml(xml).survey().to_machine();
  });
}

bool Machine::are_peers(std::size_t from, std::size_t to) const {
  if (std::max(from, to) >= links.size()) {
    fail(ErrorCode::not_found, "there is no device {}: the machine has {}", std::max(from, to),
         count_of(links.size(), "device"));
  }
  return links[from][to].kind != LinkKind::none;
}

int Machine::bus_count() const {
  return devices.empty() ? 0 : std::ranges::max(devices, {}, &Accelerator::bus).bus + 1;
}

std::optional<std::size_t> Machine::first_device_of_bus(int bus) const {
  return first_where(devices, [bus](const Accelerator& device) { return device.bus == bus; });
}

std::optional<std::size_t> Machine::first_device_of_node(int numa_node) const {
  return first_where(
      devices, [numa_node](const Accelerator& device) { return device.numa_node == numa_node; });
}

std::optional<std::size_t> Machine::find(const Device& device) const {
  if (device.platform != "cuda" || !device.hardware_id) return std::nullopt;
  return first_where(devices, [&](const Accelerator& accelerator) {
    return accelerator.cuda_ordinal == device.hardware_id;
  });
}

std::vector<std::string> Machine::warnings() const {
  std::vector<std::string> lines;
  for (const Accelerator& device : devices) {
    if (device.ecc != Ecc::off) continue;
    lines.push_back(std::format(
        "{} at {} has ECC turned off, so memory errors go unnoticed; 'nvidia-smi -e 1' turns it on",
        device.name, device.pci));
  }
  return lines;
}

}  // namespace pjrun
