#pragma once

namespace pjrun::llvm {

/// Suits XLA's pipeline to one large function of unrolled loops, for the rest of the process.
void adjust_passes();

}  // namespace pjrun::llvm
