#pragma once

#include "pjrun/custom_call.h"

namespace pjrun::kernels {

/// The handler of `transpose_target`. On the direct engine it allocates nothing.
void transpose_matrices(const CustomCall& call);

}  // namespace pjrun::kernels
