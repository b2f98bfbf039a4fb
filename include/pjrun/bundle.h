#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pjrun/executable_info.h"
#include "pjrun/signature.h"

namespace pjrun {

/// One piece of machine code in a bundle.
struct BundledCode {
  /// Such as "cpu" or "h100:1x1x8".
  std::string target;
  std::string platform;
  Engine engine = Engine::pjrt;
  /// Empty for a model with fixed shapes.
  Dimensions dimensions;
  /// What one device needs for a call, with its arguments and results, and what it has.
  std::optional<std::int64_t> memory_needed;
  std::optional<std::int64_t> memory_available;

  std::optional<bool> fits() const {
    return memory_needed && memory_available ? std::optional(*memory_needed <= *memory_available)
                                             : std::nullopt;
  }
};

}  // namespace pjrun
