#include "pjrun/machine.h"

#include <print>

#include "support/fail.h"
#include "support/file.h"
#include "support/text.h"
#include "tools/pjrun/commands.h"
#include "tools/pjrun/output.h"

namespace pjrun::cli {
namespace {

Json to_json(const Machine& machine) {
  Json report = {{"numa_nodes", Json::array()}, {"bus_count", machine.bus_count()},
                 {"devices", Json::array()},    {"peers", Json::array()},
                 {"links", Json::array()},      {"warnings", machine.warnings()}};
  for (const NumaNode& node : machine.numa_nodes) {
    report["numa_nodes"].push_back(
        {{"id", node.id}, {"cores", node.cores}, {"memory_bytes", node.memory_bytes}});
  }
  for (const Accelerator& device : machine.devices) {
    report["devices"].push_back(
        {{"name", device.name},
         {"platform", device.platform},
         {"pci", device.pci},
         {"numa_node", or_null(device.numa_node)},
         {"bus", device.bus},
         {"cores", device.cores},
         {"ecc", device.ecc == Ecc::unknown ? Json() : Json(to_string(device.ecc))},
         {"cuda_ordinal", or_null(device.cuda_ordinal)}});
  }
  for (const std::vector<Link>& row : machine.links) {
    Json peers = Json::array();
    Json links = Json::array();
    for (const Link& link : row) {
      peers.push_back(link.kind != LinkKind::none);
      links.push_back(
          {{"kind", to_string(link.kind)}, {"bytes_per_second", or_null(link.bandwidth)}});
    }
    report["peers"].push_back(std::move(peers));
    report["links"].push_back(std::move(links));
  }
  return report;
}

/// A row for each group of peers that a device reaches in one way.
Table peer_rows(const Machine& machine) {
  Table rows = {{"DEVICE", "REACHES", "LINK", "ONE WAY"}};
  for (std::size_t from = 0; from < machine.links.size(); ++from) {
    std::map<std::pair<LinkKind, std::optional<double>>, std::vector<int>> groups;
    for (std::size_t to = 0; to < machine.links.size(); ++to) {
      const Link& link = machine.links[from][to];
      if (to != from && link.kind != LinkKind::none)
        groups[{link.kind, link.bandwidth}].push_back(static_cast<int>(to));
    }
    for (const auto& [way, peers] : groups) {
      rows.push_back({std::to_string(from), format_ranges(peers), std::string(to_string(way.first)),
                      way.second ? std::format("{:.0f} GB/s", *way.second / 1e9) : "-"});
    }
  }
  return rows;
}

void print_tables(const Machine& machine) {
  Table nodes = {{"NODE", "MEMORY", "CORES"}};
  for (const NumaNode& node : machine.numa_nodes) {
    nodes.push_back(
        {std::to_string(node.id), format_bytes(node.memory_bytes), format_ranges(node.cores)});
  }
  print_table(nodes);
  std::println("");
  if (machine.devices.empty()) return std::println("There is no accelerator.");
  Table devices = {{"DEVICE", "NAME", "PCI", "NODE", "BUS", "CORES", "ECC", "CUDA"}};
  const auto or_dash = [](std::optional<int> number) {
    return number ? std::to_string(*number) : "-";
  };
  for (const Accelerator& device : machine.devices) {
    devices.push_back({std::to_string(devices.size() - 1), device.name, device.pci,
                       or_dash(device.numa_node), std::to_string(device.bus),
                       format_ranges(device.cores), std::string(to_string(device.ecc)),
                       or_dash(device.cuda_ordinal)});
  }
  print_table(devices);
  if (const Table peers = peer_rows(machine); peers.size() > 1) {
    std::println("");
    print_table(peers);
  }
  for (const std::string& warning : machine.warnings())
    std::println("\nwarning: {}", printable(warning));
}

}  // namespace

void machine(const CommandLine& line) {
  const Machine map =
      line.machine_xml ? Machine::from_xml(*line.machine_xml) : Machine::this_host();
  if (line.svg) {
    while_doing("cannot write " + *line.svg, [&] {
      replace_file(*line.svg, [&](const File& file) { file.write(map.to_svg()); });
    });
  }
  line.json ? print_json(to_json(map)) : print_tables(map);
}

}  // namespace pjrun::cli
