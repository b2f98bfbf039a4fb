#pragma once

#include <memory>

#include "engines/engine.h"
#include "plan/plan.h"

namespace pjrun::direct {

/// Links a plan's code. This needs no plugin, and keeps no view of the plan. A run shares its large
/// steps among up to `threads` threads.
std::unique_ptr<engine::Executable> load_plan(const Plan& plan, const engine::Interface& interface,
                                              int threads);

/// The memory that one call takes: the code, the constants, the workspace, and the arrays.
std::size_t bytes_needed(const Plan& plan, const engine::Interface& interface, int threads);

}  // namespace pjrun::direct
