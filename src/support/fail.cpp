#include "support/fail.h"

#include <cerrno>
#include <new>
#include <system_error>

#include "support/code_table.h"

namespace pjrun {
namespace {

ErrorCode code_for(int error_number) {
  switch (error_number) {
    case ENOENT:
    case ENOTDIR: return ErrorCode::not_found;
    case EACCES:
    case EPERM:
    case EROFS: return ErrorCode::permission_denied;
    case ENOMEM:
    case ENOSPC:
    case EDQUOT:
    case EMFILE:
    case EFBIG: return ErrorCode::resource_exhausted;
    case EISDIR:
    case EINVAL:
    case ENAMETOOLONG: return ErrorCode::invalid_argument;
    default: return ErrorCode::unavailable;
  }
}

}  // namespace

void fail_with_errno(int error_number, std::string_view action, std::string_view object) {
  fail(code_for(error_number), "cannot {}{}{}: {}", action, object.empty() ? "" : " ", object,
       std::generic_category().message(error_number));
}

std::uint32_t status_number(ErrorCode code) { return second_for(status_codes, code).value(); }

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorCode::resource_exhausted, "out of memory"};
  } catch (const std::system_error& error) {
    return {code_for(error.code().value()), error.what()};
  } catch (const std::exception& error) {
    return {ErrorCode::internal, error.what()};
  }
}

}  // namespace pjrun
