#pragma once

#include "pjrun/custom_call.h"

namespace pjrun::kernels {

/// The handler of `sort_order_target`. It allocates nothing, and takes about 2 KiB of stack.
void find_sort_order(const CustomCall& call);

/// The handler of `least_places_target`. It allocates nothing.
void find_least_places(const CustomCall& call);

}  // namespace pjrun::kernels
