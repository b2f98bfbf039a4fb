#include "platform/machine/survey.h"

#include <algorithm>
#include <climits>
#include <set>

#include "support/fail.h"

namespace pjrun {
namespace {

constexpr std::size_t max_devices = 1024;

std::optional<double> slower_of(std::optional<double> a, std::optional<double> b) {
  return a && b ? std::min(a, b) : std::nullopt;
}

Link link_between(const Survey& survey, const Accelerator& from, const Accelerator& to) {
  if (from.pci == to.pci) return {LinkKind::self};
  const auto verdict = survey.peer_access.find({from.pci, to.pci});
  if (verdict != survey.peer_access.end() && !verdict->second) return {};
  if (const auto wire = survey.links.find({from.pci, to.pci}); wire != survey.links.end())
    return wire->second;
  const auto up = survey.links.find({from.pci, Survey::switch_fabric});
  const auto down = survey.links.find({to.pci, Survey::switch_fabric});
  if (up != survey.links.end() && down != survey.links.end()) {
    return {LinkKind::nvswitch, slower_of(up->second.bandwidth, down->second.bandwidth)};
  }
  if (verdict == survey.peer_access.end()) return {};
  return {LinkKind::pcie, slower_of(from.pcie_bandwidth, to.pcie_bandwidth)};
}

}  // namespace

std::string format_pci_address(unsigned domain, unsigned bus, unsigned device, unsigned function) {
  return std::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, device, function);
}

void Survey::add_link(const Ends& ends, LinkKind kind, double bandwidth) {
  Link& link = links[ends];
  link = {kind, link.bandwidth.value_or(0) + bandwidth};
}

Machine Survey::to_machine() && {
  if (devices.size() > max_devices)
    reject("it has {} accelerators, and the limit is {}", devices.size(), max_devices);
  Machine machine = {.numa_nodes = std::move(numa_nodes)};
  std::ranges::sort(machine.numa_nodes, {}, &NumaNode::id);
  std::set<int> buses;
  for (auto& [address, device] : devices) {
    device.pci = address;
    if (!device.numa_node && machine.numa_nodes.size() == 1) {
      device.numa_node = machine.numa_nodes[0].id;
      device.cores = machine.numa_nodes[0].cores;
    }
    buses.insert(device.numa_node.value_or(INT_MAX));
    machine.devices.push_back(std::move(device));
  }
  // A domain may have more than four digits.
  std::ranges::stable_sort(machine.devices, {},
                           [](const Accelerator& device) { return device.pci.find(':'); });
  for (Accelerator& from : machine.devices) {
    from.bus = static_cast<int>(
        std::distance(buses.begin(), buses.find(from.numa_node.value_or(INT_MAX))));
    std::vector<Link>& row = machine.links.emplace_back();
    for (const Accelerator& to : machine.devices) row.push_back(link_between(*this, from, to));
  }
  for (Accelerator& device : machine.devices)
    device.pci = device.pci.substr(0, device.pci.find(instance_mark));
  return machine;
}

}  // namespace pjrun
