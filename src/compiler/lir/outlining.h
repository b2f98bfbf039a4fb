#pragma once

#include "compiler/lir/lir.h"

namespace pjrun::lir {

/// Where values that pass from one part of a function to another are kept.
struct SpillArea {
  /// Which parameter points to it.
  std::size_t parameter;
  /// The first free byte past that pointer. It grows as bytes are taken.
  std::int64_t end;
};

/// Cuts a long function into parts that it calls, with the same parameters. LLVM's time grows
/// faster than a function's length, and parts can be compiled side by side. The function itself
/// comes first.
std::vector<Function> outline(const Function& function, SpillArea& area);

}  // namespace pjrun::lir
