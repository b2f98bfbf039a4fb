#pragma once

#include <memory>

#include "engine/engine.h"
#include "pjrt/executable.h"

namespace pjrun::engine {

/// On the CPU, results are written straight into the call's memory, through output parameters.
inline WrapOptions pjrt_wrapping(std::string_view platform) {
  return {.output_parameters = platform == "cpu"};
}

/// `code` must have been compiled with `pjrt_wrapping`.
std::unique_ptr<Executable> make_pjrt_executable(pjrt::Executable code, int device,
                                                 Interface interface);

}  // namespace pjrun::engine
