#pragma once

#include <stdexcept>
#include <string>

#include "pjrun/api.h"

namespace pjrun {

enum class ErrorCode {
  invalid_argument,     ///< A wrong argument or option, or a malformed file.
  not_found,            ///< A file, name, device or plugin that does not exist.
  failed_precondition,  ///< A step out of order, such as running before an input is set.
  unimplemented,        ///< Valid input that pjrun or the plugin does not support.
  resource_exhausted,   ///< Out of memory or disk, or past a stated limit.
  permission_denied,
  deadline_exceeded,
  unavailable,  ///< Something outside got in the way; trying again may work.
  internal,     ///< A fault in pjrun or in the plugin.
  cancelled,    ///< By `Call::cancel`.
};

/// Every failure of the library.
class PJRUN_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace pjrun
