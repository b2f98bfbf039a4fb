#pragma once

#include <span>
#include <string>
#include <string_view>

#include "plan/plan.h"
#include "plan/target.h"
#include "stablehlo/program.h"

namespace pjrun::direct {

struct CSource {
  std::string header;
  std::string object;
};

/// A self-contained plan that makes no custom call, as a function NAME_run that takes `inputs`, one
/// by one or in a struct.
CSource to_c(const Plan& plan, const CpuTarget& target, const Program& program,
             std::span<const std::size_t> inputs, const std::string& name, bool has_structs);

}  // namespace pjrun::direct
