#include "support/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <mutex>

#include "support/fail.h"
#include "support/text.h"

namespace pjrun {

namespace {

/// The AlignedBytes that are parts of files. The deleter is in a public header, and has no room to
/// say so.
struct MappedParts {
  std::atomic<std::size_t> count = 0;
  std::mutex mutex;
  std::map<const std::byte*, Mapping> by_start;
};

MappedParts& mapped_parts() {
  // Leaked, since a static array may be freed later.
  static auto& parts = *new MappedParts;
  return parts;
}

}  // namespace

void detail::FreeAligned::operator()(std::byte* memory) const noexcept {
  if (MappedParts& parts = mapped_parts(); parts.count != 0) {
    const std::scoped_lock lock(parts.mutex);
    if (parts.by_start.erase(memory) != 0) {
      --parts.count;
      return;
    }
  }
  std::free(memory);
}

AlignedBytes map_aligned(int descriptor, std::size_t offset, std::size_t size) {
  const std::size_t into_page = offset % static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  Mapping mapping = Mapping::copy_on_write(descriptor, offset - into_page, into_page + size);
  std::byte* start = mapping.data() + into_page;
  MappedParts& parts = mapped_parts();
  const std::scoped_lock lock(parts.mutex);
  parts.by_start.emplace(start, std::move(mapping));
  ++parts.count;
  return AlignedBytes(start);
}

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

Mapping::Mapping(std::size_t size, int protection, int flags, int descriptor, std::size_t offset) {
  if (size == 0) return;
  void* address = mmap(nullptr, size, protection, flags, descriptor, static_cast<off_t>(offset));
  if (address == MAP_FAILED) fail_with_errno(errno, "map", format_bytes(size));
  region_ = {static_cast<std::byte*>(address), Unmap{size}};
}

Mapping Mapping::anonymous(std::size_t size) {
  return {size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1};
}

Mapping Mapping::read_only(int descriptor, std::size_t size) {
  return {size, PROT_READ, MAP_PRIVATE, descriptor};
}

Mapping Mapping::copy_on_write(int descriptor, std::size_t offset, std::size_t size) {
  // Populating it while it was writable would copy every page.
  Mapping mapping(size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, descriptor, offset);
  if (mprotect(mapping.data(), size, PROT_READ | PROT_WRITE) != 0)
    fail_with_errno(errno, "map", format_bytes(size));
  return mapping;
}

void Mapping::Unmap::operator()(std::byte* address) const noexcept { munmap(address, size); }

}  // namespace pjrun
