#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "stablehlo/entry_point.h"

namespace pjrun {

/// The width of a panel of folded weights.
inline constexpr std::int64_t laid_out_panel_bytes = 256;

/// How to build weights into a program.
struct Folding {
  /// For the CPU, where widening a weight in advance is always faster than doing so in each run.
  bool may_widen = false;
  /// Whether pjrun's own kernel will make the products.
  bool lays_out_matmuls = false;
  /// Larger values stay out of the compiler's hands, as lifted constants.
  std::size_t largest_constant_bytes = 1024;
  /// Runs StableHLO bytecode once.
  std::function<std::vector<LiftedConstant>(std::string code,
                                            std::span<const LiftedConstant> arguments)>
      evaluate;
};

}  // namespace pjrun
