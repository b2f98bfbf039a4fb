#include "support/shared_library.h"

#include <dlfcn.h>

#include "support/fail.h"

namespace pjrun {

SharedLibrary::SharedLibrary(std::string name)
    : name_(std::move(name)), handle_(dlopen(name_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) fail(ErrorCode::not_found, "cannot open {}", dlerror());
}

std::optional<SharedLibrary> SharedLibrary::try_open(std::string name) {
  try {
    return SharedLibrary(std::move(name));
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool SharedLibrary::is_open(const char* name) noexcept {
  return dlopen(name, RTLD_LAZY | RTLD_NOLOAD) != nullptr;
}

void* SharedLibrary::find(const char* symbol) const noexcept { return dlsym(handle_, symbol); }

void* SharedLibrary::require(const char* symbol) const {
  void* address = find(symbol);
  if (address == nullptr) fail(ErrorCode::not_found, "{} has no symbol {}", name_, symbol);
  return address;
}

}  // namespace pjrun
