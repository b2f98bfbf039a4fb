#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engines/device/device_engine.h"
#include "pjrt/executable.h"
#include "pjrun/options.h"
#include "plan/target.h"
#include "platform/plugins/registry.h"
#include "stablehlo/program.h"
#include "support/disk_cache.h"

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
  /// For direct code that is not for this very processor, or that will be linked without pjrun.
  std::optional<CpuTarget> target;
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

/// Whether the options rule out the PJRT engine.
bool needs_direct_engine(const LoadOptions& options);

/// Why the PJRT engine is to run it. Empty if the direct engine is.
std::string reason_for_pjrt(const CompileRequest& request);

/// Chooses the engine, and takes its code from the cache or compiles it.
Code compile_code(const CompileRequest& request);

/// Has the worker do one task, under the request's time-out, and tells the user so.
Message run_compile_task(const CompileRequest& request, std::string_view task,
                         const MessageView& parts, const std::function<void()>& meanwhile = {});

/// Its plugin has been handed what the PJRT engine's code may call.
pjrt::SharedClient client_with_handlers(const CompileRequest& request);

}  // namespace pjrun
