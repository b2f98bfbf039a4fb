#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "pjrun/api.h"

namespace pjrun {

enum class Engine {
  automatic,  ///< Direct where that is possible and likely to be faster; otherwise PJRT.
  direct,     ///< pjrun's own code, called on the caller's thread. Refuses, never falls back.
  pjrt,       ///< Through the plugin.
};

/// "auto", "direct" or "pjrt".
PJRUN_API std::string_view to_string(Engine engine);

/// What could keep `Call::run` from meeting a deadline. Each is the first cause that was found,
/// such as "while at solver.py:31", and is empty if there is none.
struct RealTimeHazards {
  std::string allocates;
  std::string locks;
  std::string runs_unbounded;

  bool none() const noexcept {
    return allocates.empty() && locks.empty() && runs_unbounded.empty();
  }
};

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
  RealTimeHazards hazards;
};

}  // namespace pjrun
