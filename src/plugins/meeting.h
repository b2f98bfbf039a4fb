#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/child_process.h"
#include "pjrt/client.h"
#include "pjrun/cluster.h"

namespace pjrun {

/// Waits until every rank has come, and gives the store that their plugins then share. A time-out
/// names the ranks that are missing. Ranks must hold their meetings in the same order.
pjrt::Exchange meet(const ClusterOptions& options, const Rank& rank);

}  // namespace pjrun
