#pragma once

#include <cstdint>
#include <functional>

#include "pjrun/custom_call.h"

// Sharing one call's work among the plugin's threads.

namespace pjrun::kernels {

/// How many of the `wanted` threads there are. The direct engine has 1, and this allocates nothing.
std::int64_t threads_for(const CustomCall& call, std::int64_t wanted);

/// Calls `do_part`, which must not throw, with each index below `count`. This thread starts on the
/// first of them and each other on a run of its own, as in XLA's loops, so that data tends to stay
/// in one core's cache from step to step.
void share_parts(const CustomCall& call, std::int64_t threads, std::int64_t count,
                 const std::function<void(std::int64_t)>& do_part);

}  // namespace pjrun::kernels
