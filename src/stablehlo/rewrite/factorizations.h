#pragma once

#include "stablehlo/rewrite/graph.h"

// LAPACK's routines on real matrices, with its pivots, reflectors and `info`.
//
// Each is a loop, which is written out for a small matrix. Given a batch, in any leading axes, each
// step works on the whole batch. A batch's vectors are then [..., 1, n], and its numbers [..., 1,
// 1].

namespace pjrun::bytecode {

/// Compact code masks the whole matrix at each step. Written out, a step has only the elements that
/// it changes, which suits a batch in the lanes of vectors.
enum class Form { compact, written_out };

/// potrf: the factor, and `info`. In the compact form, the matrix may be complex.
Tensors factor_cholesky(const Tensor& a, bool lower, Form form = Form::compact);
/// getrf: the factors, the pivots and `info`.
Tensors factor_lu(const Tensor& a);
/// geqrf: R with the reflectors, and their scales.
Tensors factor_qr(const Tensor& a);
/// orgqr.
Tensor form_q(const Tensor& a, const Tensor& taus);
/// trsm.
Tensor solve_triangular(const Tensor& a, const Tensor& b, bool left, bool lower, bool transposed,
                        bool unit_diagonal, Form form = Form::compact);

/// The order that `size` rows have after each is swapped with its pivot. The pivots, along the last
/// axis, count from 0.
Tensor permutation_from(const Tensor& pivots, std::int64_t size);

}  // namespace pjrun::bytecode
