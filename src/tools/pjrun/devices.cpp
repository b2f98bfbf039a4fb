
#include "pjrun/runtime.h"
#include "support/text.h"
#include "tools/pjrun/commands.h"
#include "tools/pjrun/output.h"

#include <print>

namespace pjrun::cli {
namespace {

Json to_json(const Device& device, const MemoryUsage& memory) {
  return {{"name", device.name()},
          {"platform", device.platform},
          {"id", device.id},
          {"process_index", device.process_index},
          {"kind", device.kind},
          {"memory",
           {{"in_use", or_null(memory.in_use)},
            {"peak", or_null(memory.peak)},
            {"limit", or_null(memory.limit)}}},
          {"memory_kinds", device.memory_kinds},
          {"hardware_id", or_null(device.hardware_id)},
          {"debug_string", device.debug_string},
          {"attributes", pjrun::to_json(device.attributes)}};
}

Json to_json(const PluginInfo& plugin) {
  return {{"platform", plugin.platform},
          {"platform_version", plugin.platform_version},
          {"path", plugin.path},
          {"api_version", plugin.api_version},
          {"stablehlo_version", or_null(plugin.stablehlo_version)},
          {"oldest_stablehlo_version", or_null(plugin.oldest_stablehlo_version)},
          {"extensions", plugin.extensions},
          {"attributes", pjrun::to_json(plugin.attributes)}};
}

}  // namespace

void devices(const CommandLine& line) {
  const Runtime runtime(line.runtime);
  const std::string default_name = runtime.default_device().name();
  if (line.json) {
    Json report = {
        {"default", default_name}, {"devices", Json::array()}, {"plugins", Json::array()}};
    for (const Device& device : runtime.devices())
      report["devices"].push_back(to_json(device, runtime.memory_usage(device)));
    for (const PluginInfo& plugin : runtime.plugins()) report["plugins"].push_back(to_json(plugin));
    return print_json(report);
  }
  Table rows = {{"DEVICE", "KIND", "ID", "PROCESS", "IN USE", "PEAK", "LIMIT"}};
  for (const Device& device : runtime.devices()) {
    const MemoryUsage memory = runtime.memory_usage(device);
    rows.push_back({device.name() + (device.name() == default_name ? " (default)" : ""),
                    device.kind, std::to_string(device.id), std::to_string(device.process_index),
                    size_or_dash(memory.in_use), size_or_dash(memory.peak),
                    size_or_dash(memory.limit)});
  }
  print_table(rows);
  for (const PluginInfo& plugin : runtime.plugins()) {
    std::println("\n{} plugin:", printable(plugin.platform));
    print_table({{"path", plugin.path},
                 {"version", plugin.platform_version},
                 {"PJRT API", plugin.api_version},
                 {"StableHLO", plugin.stablehlo_version.value_or("-")},
                 {"extensions", list_of(plugin.extensions, SIZE_MAX)}},
                "  ");
  }
}

}  // namespace pjrun::cli
