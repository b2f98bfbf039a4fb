#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "pjrt/plugin.h"
#include "support/file.h"

// What a plugin does with no client, and so with no driver or device.

namespace pjrun::pjrt {

using DescribedTopology = std::shared_ptr<PJRT_TopologyDescription>;

DescribedTopology deserialize_topology(const Plugin& plugin, std::string_view proto);

struct AheadOfTime {
  SharedBytes serialized;
  std::optional<std::int64_t> bytes_on_each_device;
};

AheadOfTime compile_for_topology(const Plugin& plugin, const DescribedTopology& topology,
                                 std::string_view program, std::string_view compile_options);

}  // namespace pjrun::pjrt
