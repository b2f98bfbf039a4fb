#include "engine/direct/llvm/binding.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "base/fail.h"
#include "base/shared_library.h"

namespace pjrun::llvm {
namespace {

std::byte* plugin_start = nullptr;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

}  // namespace

void bind(const pjrt::Plugin& plugin) {
  plugin_start = SharedLibrary(plugin.path()).get<std::byte>("GetPjrtApi") -
                 static_cast<std::ptrdiff_t>(Symbol::entry_point);
}

std::byte* address_of(Symbol symbol) { return plugin_start + static_cast<std::ptrdiff_t>(symbol); }

void override_virtual(Symbol vtable, Symbol original, const void* replacement) {
  auto* slot = reinterpret_cast<const void**>(address_of(vtable));
  while (*slot != address_of(original)) ++slot;
  const std::size_t into_page = reinterpret_cast<std::uintptr_t>(slot) % sysconf(_SC_PAGESIZE);
  if (mprotect(reinterpret_cast<std::byte*>(slot) - into_page, into_page + sizeof *slot,
               PROT_READ | PROT_WRITE) != 0) {
    fail_with_errno(errno, "adjust the worker's copy of the plugin");
  }
  *slot = replacement;
}

}  // namespace pjrun::llvm
