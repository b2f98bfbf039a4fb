#pragma once

#include <span>
#include <string>
#include <vector>

#include "plan_generated.h"

namespace pjrun::direct {

struct KernelCode {
  /// A relocatable ELF file.
  std::string object;
  /// The kernel's table of buffers. An entry that the code never reads is empty.
  std::vector<Slice> buffers;
};

/// Compiles the deferred kernel. XLA passes every value through memory, by a pointer of its own.
/// Here the small ones become local variables, which LLVM can keep in registers. The `shared`
/// slices are those that the caller or another step sees.
KernelCode compile_kernel(std::vector<Slice> buffers, std::span<const Slice> shared);

}  // namespace pjrun::direct
