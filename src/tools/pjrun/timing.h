#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tools/pjrun/model.h"

namespace pjrun::cli {

/// Sets the inputs that are not weights. Arguments that were not given get seeded values, the same
/// each time.
Call call_with_arguments(const Function& function,
                         std::span<const std::optional<Argument>> arguments);

/// Runs then copy nothing to or from the device.
void keep_on_device(Call& call);

std::vector<Array> copy_outputs(const Call& call);

/// Microseconds, sorted. Each includes one reading of the clock.
std::vector<double> time_calls(Call& call, double seconds, std::optional<std::size_t> calls = {});

}  // namespace pjrun::cli
