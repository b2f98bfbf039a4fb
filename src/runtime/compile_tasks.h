#pragma once

#include <string_view>

#include "pjrt/executable.h"
#include "stablehlo/program.h"
#include "support/worker.h"

// A plugin's compiles. The worker does them, because XLA aborts on some programs. Each request is a
// client recipe, the StableHLO, the compile options and the backend options. Each reply is the
// code, and the bytes that a call needs, as text.

namespace pjrun {

/// Replies with the plugin's serialized executable, which is empty if it cannot make one.
extern const WorkerTask pjrt_compile_task;

/// The same with no device, for the topology proto that the request ends with.
extern const WorkerTask deviceless_compile_task;

/// Compiles for the PJRT engine in this process.
pjrt::Executable compile_for_pjrt(const pjrt::SharedClient& client, const Program& program,
                                  std::string_view compile_options);

}  // namespace pjrun
