#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "pjrun/api.h"

namespace pjrun {

enum class Engine {
  automatic,  ///< Direct where that is possible and likely to be faster; otherwise PJRT.
  direct,     ///< XLA's machine code, called on the caller's thread. Refuses, never falls back.
  pjrt,       ///< Through the plugin.
};

/// "auto", "direct" or "pjrt".
PJRUN_API std::string_view to_string(Engine engine);

/// Facts about compiled code. What the engine or the plugin does not report is empty, never zero.
struct ExecutableInfo {
  std::optional<std::string> fingerprint;
  std::optional<std::int64_t> code_bytes;
  std::optional<std::int64_t> constant_bytes;
  /// The working memory of one call, beside its inputs and outputs.
  std::optional<std::int64_t> scratch_bytes;
  std::optional<std::int64_t> peak_bytes;
  /// What one device needs for a call: code, arguments, results and scratch.
  std::optional<std::int64_t> total_bytes;
  /// An upper bound on the stack that `Call::run` needs.
  std::optional<std::int64_t> stack_bytes;
  std::optional<double> flops;
  std::optional<double> bytes_accessed;
};

}  // namespace pjrun
