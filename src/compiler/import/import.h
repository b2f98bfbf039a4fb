#pragma once

#include "compiler/ir/ir.h"
#include "stablehlo/bytecode/module.h"

namespace pjrun::import {

/// The module's `main` in the array IR, with all calls inlined. The module must have been expanded,
/// and must outlive the result.
///
/// A complex array becomes two real ones, or in memory one with a last axis of size 2. A type that
/// the IR lacks, such as bfloat16, becomes the unsigned integer that holds its bits.
ir::Function import_main(const bytecode::Module& module);

}  // namespace pjrun::import
