#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/compiler.h"

// The flags that XLA compiles a request under.

namespace pjrun {

struct EncodedOptions {
  std::string compile;
  /// For `pjrt::backend_options_flag`.
  std::string backend;
};

/// The user's flags win over `flags`, and over pjrun's defaults.
EncodedOptions encode_options(const CompileRequest& request, Attributes flags,
                              const std::vector<int>& device_ids);

EncodedOptions pjrt_options(const CompileRequest& request, const std::vector<int>& device_ids,
                            Attributes flags = {});

/// Whether the PJRT engine's code is first tried with pjrun's own products and reductions, and with
/// its small loops as kernels. That is known to pay only on x86-64.
bool may_improve_pjrt_code(const CompileRequest& request);
std::optional<EncodedOptions> improved_pjrt_options(const CompileRequest& request,
                                                    const std::vector<int>& device_ids);

}  // namespace pjrun
