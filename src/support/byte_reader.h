#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "support/fail.h"
#include "support/memory.h"

namespace pjrun {

/// A bounds-checked cursor over untrusted bytes.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const noexcept { return rest_; }
  std::size_t remaining() const noexcept { return rest_.size(); }
  bool done() const noexcept { return rest_.empty(); }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) {
      reject("the data is truncated or damaged: it needs {} more bytes where {} remain", count,
             rest_.size());
    }
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  /// A value in the host's byte order, which is little-endian wherever PJRT plugins exist.
  template <class T>
  T read() {
    return load_unaligned<T>(take(sizeof(T)).data());
  }

 private:
  std::string_view rest_;
};

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace pjrun
