#pragma once

#include "pjrt/executable.h"

namespace pjrun::engine {

/// Throws, with the reason, unless each run of the GPU code is sure to put the same work on its
/// stream, and is small enough to keep as a graph.
void require_recordable(const pjrt::Executable& code);

}  // namespace pjrun::engine
