#pragma once

#include <cstdint>
#include <string_view>

#include "support/text.h"

namespace pjrun::bytecode {

/// XLA's numbers for a custom call's first calling convention, and for the FFI.
inline constexpr std::uint64_t original_call_version = 1;
inline constexpr std::uint64_t ffi_call_version = 4;

/// Whether XLA itself implements a custom call's target.
inline bool is_xla_target(std::string_view target) {
  constexpr std::string_view names =
      "AllocateBuffer ApproxTopK Eigh LayoutConstraint LuDecomposition PadToStatic "
      "ProductOfElementaryHouseholderReflectors Qr SPMDFullToShardShape SPMDShardToFullShape "
      "Sharding SliceToDynamic TopK annotate_device_placement";
  return is_listed(names, target) || target.starts_with("mhlo.") ||
         target.starts_with("stablehlo.") || target.starts_with("xla.sdy.");
}

}  // namespace pjrun::bytecode
