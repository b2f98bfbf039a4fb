#include "engine/direct/status_check.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/fail.h"
#include "base/file.h"
#include "base/shared_library.h"

namespace pjrun::direct {

void rename_status_check(const pjrt::Plugin& plugin) {
  constexpr std::string_view original = "__xla_cpu_runtime_StatusIsSuccess";
  // The name is in the first segment, which is read-only data at the same offsets as in the file.
  const std::size_t offset = File::open(plugin.path()).map().view().find(original);
  Dl_info library = {};
  dladdr(reinterpret_cast<void*>(SharedLibrary(plugin.path()).get<void()>("GetPjrtApi")), &library);
  char* const base = static_cast<char*>(library.dli_fbase);
  if (offset == std::string_view::npos || base == nullptr || base + offset != original) {
    fail(ErrorCode::unimplemented, "the plugin is not laid out as expected");
  }
  const std::size_t start = offset - offset % sysconf(_SC_PAGESIZE);
  if (mprotect(base + start, offset + original.size() - start, PROT_READ | PROT_WRITE) != 0)
    fail_with_errno(errno, "adjust the plugin");
  // The length is compiled in, and an object file's names end at the first zero.
  std::memset(base + offset, 0, original.size());
  status_check_symbol.copy(base + offset, original.size());
}

}  // namespace pjrun::direct
