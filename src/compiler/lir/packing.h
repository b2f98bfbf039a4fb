#pragma once

#include "compiler/lir/lir.h"

namespace pjrun::lir {

/// Turns the groups of a function of scalars into vector instructions, where that shortens the
/// code. Each group is cut into vectors in the way that needs the fewest shuffles of its operands.
Function pack_into_vectors(const Function& scalars, int vector_bytes);

}  // namespace pjrun::lir
