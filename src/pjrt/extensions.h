#pragma once

#include <string_view>

#include "pjrt/plugin.h"

// PJRT's extensions, whose headers the CPU wheel lacks.

namespace pjrun::pjrt {

void register_ffi_handler(const Plugin& plugin, std::string_view target, void* handler,
                          std::string_view platform);

}  // namespace pjrun::pjrt
