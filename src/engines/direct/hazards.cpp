#include "engines/direct/hazards.h"

#include "kernels/builtins.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun::direct {

RealTimeHazards hazards_of(const Plan& plan, int threads) {
  RealTimeHazards hazards;
  const auto note = [](std::string& first, const std::string& cause) {
    if (first.empty()) first = cause;
  };
  if (!plan.unbounded_loop.empty())
    hazards.runs_unbounded = plan.unbounded_loop + " is a loop with no fixed limit on its rounds";
  for (const CallSite& site : plan.call_sites) {
    const bool is_lapack = site.target.starts_with("lapack_");
    if (!is_lapack && kernels::find_builtin(site.target, "cpu")) continue;
    const std::string cause =
        is_lapack ? site.origin + " calls LAPACK"
                  : std::format("{} is the custom call '{}'", site.origin, printable(site.target));
    note(hazards.allocates, cause);
    note(hazards.locks, cause);
    if (!is_lapack) note(hazards.runs_unbounded, cause);
  }
  if (threads > 1 && !plan.op_for_threads.empty()) {
    const std::string cause = plan.op_for_threads + " starts and waits for other threads";
    note(hazards.allocates, cause);
    note(hazards.locks, cause);
  }
  return hazards;
}

void require_real_time(const Plan& plan) {
  const RealTimeHazards hazards = hazards_of(plan, 1);
  if (hazards.none()) return;
  const bool is_bounded = hazards.runs_unbounded.empty();
  fail(ErrorCode::failed_precondition, "it is not fit for real time: {}, and so can {}",
       is_bounded ? hazards.allocates : hazards.runs_unbounded,
       is_bounded ? "allocate and lock" : "take any time");
}

}  // namespace pjrun::direct
