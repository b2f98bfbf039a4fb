#pragma once

#include <string>
#include <vector>

#include "runtime/compiler.h"

// The settings that a request is compiled and run under.

namespace pjrun {

struct EncodedOptions {
  std::string compile;
  /// For `pjrt::backend_options_flag`.
  std::string backend;
};

/// The user's flags win over pjrun's defaults.
EncodedOptions pjrt_options(const CompileRequest& request, const std::vector<int>& device_ids);

/// For the direct engine: this very processor, unless the request has a target. XLA's two flags
/// that limit the vectors count here too.
CpuTarget direct_target(const CompileRequest& request);

/// How many threads a run on the direct engine may use.
int direct_threads(const CompileRequest& request);

}  // namespace pjrun
