#pragma once

#include <memory>
#include <string>

#include "base/disk_cache.h"
#include "engine/engine.h"
#include "pjrun/options.h"
#include "plugins/registry.h"

namespace pjrun {

/// Compiled code, and the choices that led to it.
struct LoadedCode {
  std::unique_ptr<const engine::Executable> executable;
  Engine engine;
  std::string engine_reason;
};

struct LoadRequest {
  const Program& program;
  const plugins::Selection& device;
  const LoadOptions& options;
  const RuntimeOptions& runtime;
  const DiskCache& cache;
};

/// Chooses the engine, and takes its code from the cache or compiles it.
LoadedCode load_code(const LoadRequest& request);

}  // namespace pjrun
