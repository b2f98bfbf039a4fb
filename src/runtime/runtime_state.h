#pragma once

#include "base/disk_cache.h"
#include "pjrun/runtime.h"
#include "plugins/registry.h"
#include "program/program.h"

namespace pjrun {

struct Recipe;

struct Runtime::State : std::enable_shared_from_this<State> {
  explicit State(RuntimeOptions given);

  /// Chooses the device.
  Recipe recipe_for(const Program& program, const LoadOptions& load_options);

  const RuntimeOptions options;
  const DiskCache cache;
  plugins::Registry registry;
};

}  // namespace pjrun
