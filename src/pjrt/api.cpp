#include "pjrt/api.h"

#include <string>

#include "base/fail.h"
#include "base/text.h"

namespace pjrun::pjrt {
namespace {

ErrorCode code_for(PJRT_Error_Code code) {
  switch (code) {
    case PJRT_Error_Code_INVALID_ARGUMENT:
    case PJRT_Error_Code_OUT_OF_RANGE: return ErrorCode::invalid_argument;
    case PJRT_Error_Code_NOT_FOUND: return ErrorCode::not_found;
    case PJRT_Error_Code_FAILED_PRECONDITION: return ErrorCode::failed_precondition;
    case PJRT_Error_Code_UNIMPLEMENTED: return ErrorCode::unimplemented;
    case PJRT_Error_Code_RESOURCE_EXHAUSTED: return ErrorCode::resource_exhausted;
    case PJRT_Error_Code_PERMISSION_DENIED: return ErrorCode::permission_denied;
    case PJRT_Error_Code_DEADLINE_EXCEEDED: return ErrorCode::deadline_exceeded;
    case PJRT_Error_Code_UNAVAILABLE: return ErrorCode::unavailable;
    default: return ErrorCode::internal;
  }
}

/// XLA's messages go on with stack traces and dumps of the program. The start says what happened.
std::string summary_of(std::string_view message) {
  constexpr std::size_t max_lines = 3;
  const std::vector<std::string_view> lines = split(message, "\n");
  std::string summary;
  for (std::size_t i = 0; i < lines.size() && i < max_lines; ++i) {
    if (lines[i].find("note: see current operation") != std::string_view::npos) break;
    summary += (i == 0 ? "" : " ") + printable(trim(lines[i]), 500);
  }
  return summary;
}

}  // namespace

void Api::fail_with(PJRT_Error* error, std::string_view function) const {
  const auto code = try_call(PJRUN_SLOT(Error_GetCode), {.error = error});
  const auto text = try_call(PJRUN_SLOT(Error_Message), {.error = error});
  const std::string message =
      text ? summary_of({text->message, text->message_size}) : "no reason given";
  try_call(PJRUN_SLOT(Error_Destroy), {.error = error});
  fail(code ? code_for(code->code) : ErrorCode::internal, "{} failed: {}", function, message);
}

void Api::fail_missing(std::string_view function) {
  fail(ErrorCode::unimplemented, "the plugin does not have {}", function);
}

}  // namespace pjrun::pjrt
