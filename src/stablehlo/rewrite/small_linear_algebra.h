#pragma once

#include <optional>

#include "stablehlo/rewrite/graph.h"

namespace pjrun::bytecode {

/// From this size on, the compiler gives each entry of a batch a lane of a vector. A smaller batch
/// may fit in registers whole.
inline constexpr std::int64_t smallest_batch_in_lanes = 16;

/// Replaces LAPACK's Cholesky, LU, triangular solve and QR on small real matrices with loops that
/// keep LAPACK's pivots, reflectors and `info`.
std::optional<Tensors> inline_small_linear_algebra(Graph& graph, Op& op);

// The same for a GPU, where each step works on a whole batch, of real matrices up to `max_size`.

/// `name` is the target without its library, such as "potrf_ffi".
std::optional<Tensors> expand_factorization(Graph& graph, Op& op, std::string_view name,
                                            std::int64_t max_size);
/// For StableHLO's own op.
std::optional<Tensors> expand_triangular_solve(Graph& graph, Op& op, std::int64_t max_size);
/// For the custom call that turns LU's pivots into a permutation.
std::optional<Tensors> expand_permutation(Graph& graph, Op& op, std::int64_t max_size);

// StableHLO's own ops, of any size.
Tensors expand_any_triangular_solve(Graph& graph, const Op& op);
Tensors expand_cholesky(Graph& graph, const Op& op);

}  // namespace pjrun::bytecode
