#pragma once

#include <string_view>

#include "pjrt/plugin.h"

// After each round of a loop with a custom call in it, XLA's code calls a function that asks
// whether all is well. The plugin no longer has that function, and so refuses its own code.

namespace pjrun::direct {

/// A name that the plugin does link, and XLA never calls. The answer is always yes, since a failed
/// handler does not return.
inline constexpr std::string_view status_check_symbol = "remquof";

/// Makes the plugin emit that name in place of its own. It changes this process's copy of the
/// plugin, so it is for the worker alone.
void rename_status_check(const pjrt::Plugin& plugin);

}  // namespace pjrun::direct
