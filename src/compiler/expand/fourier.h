#pragma once

#include <optional>

#include "stablehlo/rewrite/graph.h"

namespace pjrun::bytecode {

/// Replaces an FFT with a few small matmuls.
std::optional<Tensors> expand_fft(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
