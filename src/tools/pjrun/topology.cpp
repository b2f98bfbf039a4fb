#include "pjrun/topology.h"

#include <print>

#include "pjrun/runtime.h"
#include "support/fail.h"
#include "support/file.h"
#include "support/text.h"
#include "tools/pjrun/commands.h"
#include "tools/pjrun/output.h"

namespace pjrun::cli {
namespace {

constexpr int max_listed_devices = 64;

Topology topology_for(const CommandLine& line) {
  constexpr std::string_view live = "live";
  if (line.topology.substr(0, line.topology.find(':')) != live)
    return Topology::parse(line.topology);
  // Any target will do for reading the counts.
  const Topology size = Topology::parse("h100" + line.topology.substr(live.size()));
  return {Runtime(line.runtime).target(), size.partitions(), size.hosts_per_partition(),
          size.devices_per_host()};
}

std::string compact(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// A device at a time, so that a large cluster needs no memory.
void print_as_json(const Topology& topology) {
  std::string head = compact(
      {{"platform", topology.platform()},
       {"kind", topology.device_kind()},
       {"partitions", topology.partitions()},
       {"hosts_per_partition", topology.hosts_per_partition()},
       {"devices_per_host", topology.devices_per_host()},
       {"is_subslice", topology.is_subslice()},
       {"memory_bytes", topology.target() ? Json(topology.target()->memory_bytes()) : Json()}});
  head.pop_back();
  std::print("{},\"devices\":[", head);
  for (int id = 0; id < topology.device_count(); ++id) {
    const DescribedDevice device = topology.device(id);
    std::print("{}\n{}", id == 0 ? "" : ",",
               compact({{"id", id},
                        {"local_id", device.local_id},
                        {"process_index", device.process_index},
                        {"partition_index", device.partition_index},
                        {"coords", device.coords},
                        {"core_index", device.core_index},
                        {"kind", device.kind},
                        {"vendor", or_null(device.vendor)},
                        {"compute_capability", or_null(device.compute_capability)},
                        {"core_count", or_null(device.core_count)},
                        {"shared_memory_bytes", or_null(device.shared_memory_bytes)},
                        {"display_string", device.display_string},
                        {"debug_string", device.debug_string}}));
  }
  std::println("\n]}}");
}

void print_as_text(const Topology& topology) {
  Table rows = {
      {"platform", topology.platform()},
      {"kind", topology.device_kind()},
      {"size", std::format("{} x {} x {} (partitions x hosts x devices)", topology.partitions(),
                           topology.hosts_per_partition(), topology.devices_per_host())}};
  if (const std::optional<Target>& target = topology.target()) {
    rows.push_back({"each device",
                    std::format("compute capability {}, {} cores, {}", target->compute_capability(),
                                target->core_count(), format_bytes(target->memory_bytes()))});
  }
  print_table(rows);
  Table devices = {{"ID", "PARTITION", "HOST", "PROCESS", "LOCAL ID"}};
  for (int id = 0; id < std::min(topology.device_count(), max_listed_devices); ++id) {
    const DescribedDevice device = topology.device(id);
    std::vector<std::string>& row = devices.emplace_back();
    for (const int number :
         {id, device.partition_index, device.coords[1], device.process_index, device.local_id})
      row.push_back(std::to_string(number));
  }
  std::println("");
  print_table(devices);
  if (topology.device_count() > max_listed_devices)
    std::println("and {} more, which --json lists", topology.device_count() - max_listed_devices);
}

}  // namespace

void topology(const CommandLine& line) {
  const Topology cluster = topology_for(line);
  if (line.output) {
    while_doing("cannot write " + *line.output, [&] {
      replace_file(*line.output, [&](const File& file) { file.write(cluster.to_proto()); });
    });
  }
  line.json ? print_as_json(cluster) : print_as_text(cluster);
}

}  // namespace pjrun::cli
