#pragma once

#include "kernels/matmul_kernel.h"

namespace pjrun::kernels {

/// An upper bound on the stack that a product takes.
inline constexpr std::size_t matmul_stack_bytes = matmul_panel_bytes + (12 << 10);

/// The result does not depend on the number of threads. With one, it allocates nothing.
void multiply(const Matmul& matmul, int threads) noexcept;
/// The kernel must be one for the matmul's format.
void multiply(const Matmul& matmul, int threads, const MatmulKernel& kernel) noexcept;

}  // namespace pjrun::kernels
