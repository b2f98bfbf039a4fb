#pragma once

#include <optional>

#include "program/rewrite/graph.h"

namespace pjrun::bytecode {

/// Replaces LAPACK's Cholesky, LU, triangular solve and QR on small real matrices with loops that
/// keep LAPACK's pivots, reflectors and `info`.
std::optional<Tensors> inline_small_linear_algebra(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
