#include "pjrt/api.h"

#include <string>

#include "support/code_table.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun::pjrt {
namespace {

/// XLA's messages go on with stack traces and dumps of the program. The start says what happened.
std::string summary_of(std::string_view message) {
  constexpr std::size_t max_lines = 3;
  const std::vector<std::string_view> lines = split(message, "\n");
  std::string summary;
  for (std::size_t i = 0; i < lines.size() && i < max_lines; ++i) {
    if (lines[i].contains("note: see current operation")) break;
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
  fail(first_for(status_codes, code ? std::uint32_t{code->code} : 0).value_or(ErrorCode::internal),
       "{} failed: {}", function, message);
}

void Api::fail_missing(std::string_view function) {
  fail(ErrorCode::unimplemented, "the plugin does not have {}", function);
}

}  // namespace pjrun::pjrt
