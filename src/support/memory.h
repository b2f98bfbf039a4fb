#pragma once

#include <cstddef>
#include <cstring>

#include "pjrun/array.h"

namespace pjrun {

/// What XLA's CPU code assumes of every buffer.
inline constexpr std::size_t buffer_alignment = 64;
inline constexpr std::size_t largest_page_size = std::size_t{64} << 10;

constexpr std::size_t round_up(std::size_t size, std::size_t multiple = buffer_alignment) {
  return (size + multiple - 1) / multiple * multiple;
}

using detail::AlignedBytes;

/// Uninitialised, and never null. Throws resource_exhausted, with the size.
AlignedBytes allocate_aligned(std::size_t size, std::size_t alignment = buffer_alignment);

/// Writing the zeros also faults every page in.
AlignedBytes allocate_zeroed(std::size_t size, std::size_t alignment = buffer_alignment);

/// A part of a file, with its pages read in. Writing to it changes only this process's copy.
AlignedBytes map_aligned(int descriptor, std::size_t offset, std::size_t size);

/// memcpy that takes the null pointer of an empty span.
inline void copy_bytes(void* to, const void* from, std::size_t size) noexcept {
  if (size != 0) std::memcpy(to, from, size);
}

template <class T>
T load_unaligned(const void* from) noexcept {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store_unaligned(void* to, const T& value) noexcept {
  std::memcpy(to, &value, sizeof value);
}

/// An mmap region, unmapped on destruction.
class Mapping {
 public:
  Mapping() = default;
  static Mapping anonymous(std::size_t size);
  static Mapping read_only(int descriptor, std::size_t size);
  static Mapping copy_on_write(int descriptor, std::size_t offset, std::size_t size);

  std::byte* data() const noexcept { return region_.get(); }
  std::size_t size() const noexcept { return region_.get_deleter().size; }

 private:
  struct Unmap {
    std::size_t size;
    void operator()(std::byte* address) const noexcept;
  };
  Mapping(std::size_t size, int protection, int flags, int descriptor, std::size_t offset = 0);

  std::unique_ptr<std::byte, Unmap> region_{nullptr, Unmap{0}};
};

}  // namespace pjrun
