#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "plan/runtime_calls.h"

// The arithmetic of matrix products. BLAS libraries take locks and allocate, which a real-time call
// must not.

namespace pjrun::kernels {

/// How the right operand is stored.
enum class MatmulFormat { like_the_result, bfloat16, int8 };

struct Matmul {
  const MatmulSizes& sizes;
  const void* a;
  const void* b;
  void* result;
  MatmulFormat format = MatmulFormat::like_the_result;
};

struct Range {
  std::int64_t start;
  std::int64_t end;
};

/// Some of a result. It is at most a panel wide, and its blocks share one right operand.
struct MatmulPart {
  Range blocks;
  Range rows;
  Range columns;
};

/// How much of the right operand is copied to the stack at a time.
inline constexpr std::size_t matmul_panel_bytes = std::size_t{32} << 10;

/// The code for one instruction set.
struct MatmulKernel {
  std::int64_t vector_bytes;
  std::int64_t panel_vectors;
  /// Reads the right operand in place. That must be one panel wide, with adjacent columns, and the
  /// blocks and terms must have one axis each.
  void (*multiply_small)(const Matmul& matmul) noexcept;
  /// A part narrower than a vector must be the result's whole width.
  void (*multiply_part)(const Matmul& matmul, const MatmulPart& part) noexcept;
  void (*multiply_int8_part)(const Matmul& matmul, const MatmulPart& part) noexcept;
};

/// Those that this processor can run, with the fastest last.
std::vector<MatmulKernel> matmul_kernels();

}  // namespace pjrun::kernels
