#pragma once

#include <hwloc.h>

#include <memory>
#include <string>

#include "platform/machine/survey.h"

namespace pjrun {

/// A topology loaded by hwloc.
class HwlocTopology {
 public:
  static HwlocTopology this_host();
  static HwlocTopology from_xml(const std::string& xml);

  hwloc_topology_t get() const noexcept { return topology_.get(); }
  Survey survey() const;

 private:
  HwlocTopology();

  std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> topology_;
};

}  // namespace pjrun
