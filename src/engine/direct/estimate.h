#pragma once

#include "engine/direct/hlo.h"
#include "plan_generated.h"

namespace pjrun::direct {

/// Guesses a call's time on each engine. It only has to tell which is faster.
Estimate estimate_time(const HloModule& module);

}  // namespace pjrun::direct
