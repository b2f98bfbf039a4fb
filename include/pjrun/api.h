#pragma once

/// Marks what the shared library exports.
#define PJRUN_API __attribute__((visibility("default")))

namespace pjrun {

/// The library's version, such as "0.1.0".
PJRUN_API const char* version() noexcept;

}  // namespace pjrun
