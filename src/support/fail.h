#pragma once

#include <array>
#include <cstdint>
#include <format>
#include <string>
#include <string_view>
#include <utility>

#include "pjrun/error.h"

namespace pjrun {

/// The numbers that PJRT and XLA's FFI give these.
inline constexpr auto status_codes = std::to_array<std::pair<ErrorCode, std::uint32_t>>({
    {ErrorCode::cancelled, 1},
    {ErrorCode::invalid_argument, 3},
    {ErrorCode::deadline_exceeded, 4},
    {ErrorCode::not_found, 5},
    {ErrorCode::permission_denied, 7},
    {ErrorCode::resource_exhausted, 8},
    {ErrorCode::failed_precondition, 9},
    {ErrorCode::invalid_argument, 11},
    {ErrorCode::unimplemented, 12},
    {ErrorCode::internal, 13},
    {ErrorCode::unavailable, 14},
});

std::uint32_t status_number(ErrorCode code);

template <class... Args>
[[noreturn]] void fail(ErrorCode code, std::format_string<Args...> format, Args&&... args) {
  throw Error(code, std::format(format, std::forward<Args>(args)...));
}

/// Bad input, the most common failure.
template <class... Args>
[[noreturn]] void reject(std::format_string<Args...> format, Args&&... args) {
  fail(ErrorCode::invalid_argument, format, std::forward<Args>(args)...);
}

/// Throws "cannot <action> <object>: <the system's reason>".
[[noreturn]] void fail_with_errno(int error_number, std::string_view action,
                                  std::string_view object = {});

/// The exception being handled, as an Error.
Error current_error();

/// Runs `work`. Any failure leaves as an Error that starts with what was being done.
template <class Work>
auto while_doing(std::string_view doing, Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (const std::exception&) {
    const Error error = current_error();
    fail(error.code(), "{}: {}", doing, error.what());
  }
}

}  // namespace pjrun
