#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/child_process.h"
#include "pjrt/client.h"
#include "pjrun/cluster.h"

namespace pjrun {

/// The launcher's store. Throws if there is no PMIx library or no launcher that serves it.
std::shared_ptr<KeyValueStore> pmix_store();

/// Waits until every rank has come, and gives the store that their plugins then share. A time-out
/// names the ranks that are missing. Ranks must hold their meetings in the same order.
pjrt::Exchange meet(const ClusterOptions& options, const Rank& rank);

}  // namespace pjrun
