#pragma once

#include "engines/direct/host_calls.h"

namespace pjrun::direct {

/// What a plan's code hands back to the functions that it calls.
struct RunContext {
  /// How many threads may share a large step.
  int threads;
  HostCalls host_calls;
};

}  // namespace pjrun::direct
