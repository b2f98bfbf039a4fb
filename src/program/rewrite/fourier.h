#pragma once

#include <optional>

#include "program/rewrite/graph.h"

namespace pjrun::bytecode {

/// Replaces an FFT, which XLA cannot put in a kernel, with a few small matrix products.
std::optional<Tensors> inline_fft(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
