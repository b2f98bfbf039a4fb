#pragma once

#include <memory>
#include <span>

#include "engine/engine.h"
#include "pjrt/executable.h"

namespace pjrun::engine {

/// The PJRT engine for code whose arrays live in the plugin's memory: on an accelerator, or
/// sharded. `device_ids` has the device of each partition.
std::unique_ptr<Executable> make_device_executable(pjrt::Executable code,
                                                   std::span<const int> device_ids,
                                                   Interface interface);

}  // namespace pjrun::engine
