#pragma once

#include <memory>
#include <string_view>

#include "engine/engine.h"

namespace pjrun::direct {

/// Nanoseconds a call.
struct ExpectedTimes {
  double direct;
  double pjrt;
};

/// `threads` is how many the plugin would have.
ExpectedTimes expected_times(std::string_view plan, int threads);

/// Its objects, one after another.
std::string machine_code_of(std::string_view plan);

/// Links a Plan's code. This needs no plugin, and keeps no view of `plan`.
std::unique_ptr<engine::Executable> load_plan(std::string_view plan,
                                              const engine::Interface& interface);

}  // namespace pjrun::direct
