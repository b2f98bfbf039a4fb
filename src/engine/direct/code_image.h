#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/memory.h"

namespace pjrun::direct {

/// For the caller's own frames, and those of sorts, transposes and the C library's functions.
inline constexpr std::size_t host_stack_bytes = 8192;

/// A relocatable ELF object, linked into this process's memory. Its pages are written
/// first, and only then made executable or read-only.
class CodeImage {
 public:
  explicit CodeImage(std::string_view object_bytes);

  /// Null if there is no such function.
  const void* find(std::string_view function) const;

  std::size_t code_size() const noexcept { return code_size_; }

  /// The sum of its functions' stack frames. None is recursive, so that bounds any call.
  std::size_t stack_size() const noexcept { return stack_size_; }

 private:
  Mapping memory_;
  std::map<std::string, const void*, std::less<>> functions_;
  std::size_t code_size_ = 0;
  std::size_t stack_size_ = 0;
};

}  // namespace pjrun::direct
