#pragma once

#include <atomic>

#include "engines/direct/host_calls.h"
#include "support/memory.h"

namespace pjrun::direct {

/// What a plan's code hands back to the functions that it calls.
struct RunContext {
  /// The code reads this, so it comes first.
  std::atomic<bool> is_cancelled;
  /// How many threads may share a large step.
  int threads;
  HostCalls host_calls;
  /// One for each thread that may take blocks of a batch.
  std::vector<AlignedBytes> thread_workspaces;
};

}  // namespace pjrun::direct
