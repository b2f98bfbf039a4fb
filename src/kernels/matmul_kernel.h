#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "plan/runtime_calls.h"

// The arithmetic of matrix products. BLAS libraries take locks and allocate, which a real-time call
// must not.

namespace pjrun::kernels {

struct Matmul {
  const MatmulSizes& sizes;
  const void* a;
  const void* b;
  void* result;
};

struct Range {
  std::int64_t start;
  std::int64_t end;
};

/// Copying a panel costs about what ten rows do, and more rows than this leave the cache.
inline constexpr std::int64_t most_rows_in_a_part = 528;

/// Some of a result. It is at most a panel wide, and its rows share one right operand.
struct MatmulPart {
  Range rows;
  Range columns;
};

/// How much of the right operand is copied to the stack at a time.
inline constexpr std::size_t matmul_panel_bytes = std::size_t{32} << 10;

/// The code for one format on one instruction set.
struct MatmulKernel {
  MatmulFormat format;
  std::int64_t vector_bytes;
  std::int64_t panel_vectors;
  /// A part narrower than a vector must be the result's whole width.
  void (*multiply_part)(const Matmul& matmul, const MatmulPart& part) noexcept;
  /// Reads the right operand in place. That must be one panel wide, with adjacent columns, and the
  /// blocks and terms must have one axis each. Null if it is narrow.
  void (*multiply_small)(const Matmul& matmul) noexcept;
};

/// Those that this processor can run. Each format has some, with the fastest last.
std::vector<MatmulKernel> matmul_kernels();

}  // namespace pjrun::kernels
