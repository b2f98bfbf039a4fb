#pragma once

#include "kernels/product_kernel.h"
#include "pjrun/custom_call.h"

namespace pjrun::kernels {

/// An upper bound on the stack that a product takes.
inline constexpr std::size_t matrix_product_stack_bytes = product_panel_bytes + 4096;

/// On the calling thread, with no allocation.
void multiply(const Product& product, const ProductKernel& kernel) noexcept;

/// What the direct engine's code calls as `matrix_product_symbol`.
void multiply_in_line(void* result, void** arguments) noexcept;

/// The handler of `matrix_product_target`. It shares a large product among the plugin's threads.
void multiply_on_pool(const CustomCall& call);

}  // namespace pjrun::kernels
