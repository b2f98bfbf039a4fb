#pragma once

#include <memory>

#include "engines/engine.h"
#include "pjrt/executable.h"

namespace pjrun::engine {

/// How a program must be wrapped for the plugin's platform and that many devices.
inline WrapOptions pjrt_wrapping(std::string_view platform, int device_count) {
  return {.output_parameters = platform == "cpu" && device_count == 1};
}

/// The PJRT engine on one CPU device. Output parameters let it write straight to a call's memory.
std::unique_ptr<Executable> make_pjrt_executable(pjrt::Executable code, int device,
                                                 Interface interface);

}  // namespace pjrun::engine
