#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/disk_cache.h"
#include "engine/device_engine.h"
#include "pjrt/executable.h"
#include "pjrun/options.h"
#include "plugins/registry.h"
#include "program/program.h"

namespace pjrun {

/// A specialized program, and where and how it is to run.
struct CompileRequest {
  const Program& program;
  const plugins::Selection& device;
  const LoadOptions& options;
  const RuntimeOptions& runtime;
  const DiskCache& cache;
  /// False for code that is only stored, which then is not loaded.
  bool runs_here = true;
  /// For direct code that will be linked without pjrun.
  bool self_contained = false;
  /// Given to code on an accelerator, for its calls.
  engine::LayoutCompiler layout_compiler;
};

struct Code {
  Engine engine;
  std::string engine_reason;
  /// A plan, or the plugin's serialized executable. Empty if the plugin cannot make one.
  SharedBytes bytes;
  std::optional<std::int64_t> bytes_needed;
  /// The PJRT engine's code, if it is already on its device.
  std::optional<pjrt::Executable> loaded;
};

/// Chooses the engine, and takes its code from the cache or compiles it.
Code compile_code(const CompileRequest& request);

/// Its plugin has been handed what the PJRT engine's code may call.
pjrt::SharedClient client_with_handlers(const CompileRequest& request);

}  // namespace pjrun
