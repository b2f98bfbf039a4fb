#pragma once

#include "base/disk_cache.h"
#include "pjrun/runtime.h"
#include "plugins/registry.h"
#include "program/program.h"

namespace pjrun {

struct Runtime::State {
  explicit State(RuntimeOptions given);

  Function load(const Program& program, const LoadOptions& load_options);

  const RuntimeOptions options;
  const DiskCache cache;
  plugins::Registry registry;
};

}  // namespace pjrun
