#pragma once

#include <string>

#include "platform/plugins/recipe.h"
#include "support/disk_cache.h"
#include "support/worker.h"

namespace pjrun::plugins {

struct ProbeResult {
  std::string platform;
  int device_count;
  /// 0 unless the plugin says which CUDA it was built for.
  int cuda_major;
};

/// Starts the plugin in the worker, where a crash or a hang does no harm, and throws TaskFailure
/// if it does not start. A success is remembered until the file, the driver or the boot changes.
ProbeResult probe(const ClientRecipe& recipe, const Worker& worker, const DiskCache* cache);

extern const WorkerTask probe_task;

}  // namespace pjrun::plugins
