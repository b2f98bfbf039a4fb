#pragma once

#include "engine/direct/loops.h"

namespace pjrun::direct {

/// Where a loop and the one inside it go through every array in order, gives the inner one all the
/// trips. Rows of 3 or 10 elements then fill whole vectors. A nest that is unrolled whole in
/// `marked`, a copy of the list, stays as it is.
void flatten_loops(std::span<Loop> loops, std::span<const Loop> marked);

}  // namespace pjrun::direct
