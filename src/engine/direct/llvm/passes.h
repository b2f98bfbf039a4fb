#pragma once

namespace pjrun::llvm {

// Each holds for the rest of the process.

/// Turns the straight-line vectoriser on, and tunes for the processor.
void adjust_target();

/// Suits XLA's pipeline to one large function of unrolled loops.
void adjust_passes();

}  // namespace pjrun::llvm
