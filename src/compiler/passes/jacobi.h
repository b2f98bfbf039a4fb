#pragma once

#include "compiler/ir/builder.h"

// Jacobi's method, on small square matrices in the last two axes. Operands and results are
// column-major, and are those of LAPACK's routine, apart from the vectors' signs.

namespace pjrun::passes {

/// syevd: the vectors, the rising values, and `info`.
ir::Values jacobi_eigh(ir::Builder& builder, ir::Value matrices, bool reads_lower);
/// gesdd: the falling values, U, V transposed, and `info`.
ir::Values jacobi_svd(ir::Builder& builder, ir::Value matrices);

}  // namespace pjrun::passes
