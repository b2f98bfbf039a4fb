#pragma once

#include <memory>

#include "pjrun/cluster.h"

namespace pjrun {

/// The launcher's store. Throws if there is no PMIx library or no launcher that serves it.
std::shared_ptr<KeyValueStore> pmix_store();

}  // namespace pjrun
