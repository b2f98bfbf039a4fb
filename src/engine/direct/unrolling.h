#pragma once

#include <span>

#include "engine/direct/llvm/ir.h"

namespace pjrun::direct {

/// Tells LLVM which of XLA's loops to unroll whole. That lets tiny arrays live in registers, but
/// takes a loop away from the loop vectoriser, which does better on long rows.
void choose_unrolling(std::span<llvm::Value* const> functions);

}  // namespace pjrun::direct
