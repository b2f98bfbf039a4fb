#pragma once

#include "stablehlo/rewrite/graph.h"

namespace pjrun::bytecode {

/// Expands a sort or a top-k into loops. With `may_call_library`, a long one by a single key calls
/// pjrun's kernels instead.
std::optional<Tensors> expand_sort(Graph& graph, const Op& op, bool may_call_library);

}  // namespace pjrun::bytecode
