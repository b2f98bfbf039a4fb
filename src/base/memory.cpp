#include "base/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "base/fail.h"
#include "base/text.h"

namespace pjrun {

void detail::FreeAligned::operator()(std::byte* memory) const noexcept { std::free(memory); }

AlignedBytes allocate_aligned(std::size_t size, std::size_t alignment) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const bool large = size >= 2 * huge_page;
  // The kernel may grant more than it has, and then kill the process that touches it.
  const bool possible = !large || size / static_cast<std::size_t>(sysconf(_SC_PAGESIZE)) <
                                      static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES));
  void* memory = nullptr;
  if (!possible || posix_memalign(&memory, large ? huge_page : alignment,
                                  std::max(size, buffer_alignment)) != 0) {
    fail(ErrorCode::resource_exhausted, "out of memory: cannot allocate {}", format_bytes(size));
  }
  if (large) madvise(memory, size, MADV_HUGEPAGE);
  return AlignedBytes(static_cast<std::byte*>(memory));
}

AlignedBytes allocate_zeroed(std::size_t size, std::size_t alignment) {
  AlignedBytes memory = allocate_aligned(size, alignment);
  std::memset(memory.get(), 0, size);
  return memory;
}

Mapping::Mapping(std::size_t size, int protection, int flags, int descriptor) {
  if (size == 0) return;
  void* address = mmap(nullptr, size, protection, flags, descriptor, 0);
  if (address == MAP_FAILED) fail_with_errno(errno, "map", format_bytes(size));
  region_ = {static_cast<std::byte*>(address), Unmap{size}};
}

Mapping Mapping::anonymous(std::size_t size) {
  return {size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1};
}

Mapping Mapping::read_only(int descriptor, std::size_t size) {
  return {size, PROT_READ, MAP_PRIVATE, descriptor};
}

void Mapping::Unmap::operator()(std::byte* address) const noexcept { munmap(address, size); }

}  // namespace pjrun
