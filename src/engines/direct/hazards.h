#pragma once

#include "pjrun/executable_info.h"
#include "plan/plan.h"

namespace pjrun::direct {

RealTimeHazards hazards_of(const Plan& plan, int threads);

/// Throws if the plan has any on one thread.
void require_real_time(const Plan& plan);

}  // namespace pjrun::direct
