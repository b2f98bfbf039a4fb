#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "pjrun/machine.h"

namespace pjrun {

/// What each source tells of a machine, gathered by PCI address.
struct Survey {
  /// Stands in for an address, at the far end of a link to a switch. Switches are all joined, in
  /// ways that no source reports.
  static constexpr const char* switch_fabric = "switch";
  /// Follows the address, and comes before a number, where several devices have one address.
  static constexpr char instance_mark = '#';
  using Ends = std::pair<std::string, std::string>;

  std::vector<NumaNode> numa_nodes;
  std::map<std::string, Accelerator> devices;
  std::map<Ends, Link> links;
  /// The driver's word, which outranks the wiring.
  std::map<Ends, bool> peer_access;

  /// Adds to the bandwidth between the two, which is in bytes a second.
  void add_link(const Ends& ends, LinkKind kind, double bandwidth);
  Machine to_machine() &&;
};

std::string format_pci_address(unsigned domain, unsigned bus, unsigned device, unsigned function);

/// Adds what NVML and the CUDA driver know, where they are installed.
void survey_nvidia(Survey& survey);

}  // namespace pjrun
