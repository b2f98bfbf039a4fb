#pragma once

#include <filesystem>
#include <string_view>

#include "base/file.h"
#include "engine/engine.h"
#include "pjrun/attribute.h"

namespace pjrun::direct {

/// The flags under which XLA can emit a whole program as one function.
Attributes compile_flags(const Workload& workload);

/// Turns the plugin's serialized executable into a Plan. Refuses whatever it does not understand.
SharedBytes make_plan(std::string_view serialized, const engine::Interface& interface,
                      std::span<const CallSite> call_sites);

}  // namespace pjrun::direct
