#pragma once

#include "engine/direct/llvm/ir.h"

namespace pjrun::llvm {

/// A tiny product takes and gives its rows as padded vectors, but XLA computes what lies between
/// two of them element by element. Where that is the same arithmetic for a whole row, this does it
/// on the vector. LLVM's own vectoriser would cut a row of 6 into 4 and 2.
void keep_rows_whole(Value* function);

}  // namespace pjrun::llvm
