#pragma once

#include <memory>
#include <optional>
#include <string>

#include "pjrt/client.h"
#include "pjrun/cluster.h"
#include "support/child_process.h"

namespace pjrun {

/// Waits until every rank has come, and gives the store that their plugins then share. A time-out
/// names the ranks that are missing. Ranks must hold their rendezvous in the same order.
pjrt::Exchange rendezvous(const ClusterOptions& options, const Rank& rank);

}  // namespace pjrun
