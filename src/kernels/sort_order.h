#pragma once

#include "pjrun/custom_call.h"

namespace pjrun::kernels {

/// The handler of `sort_order_target`. It allocates nothing, and takes about 2 KiB of stack.
void find_sort_order(const CustomCall& call);

/// The handler of `least_indices_target`. It allocates nothing.
void find_least_indices(const CustomCall& call);

}  // namespace pjrun::kernels
