#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/memory.h"

namespace pjrun::direct {

/// Relocatable ELF objects, linked into this process's memory. Its pages are written first, and
/// only then made executable or read-only.
class CodeImage {
 public:
  explicit CodeImage(std::span<const std::string_view> object_bytes);

  /// Null if it neither has nor imports such a function.
  const void* find(std::string_view function) const;

  std::size_t code_size() const noexcept { return code_size_; }
  /// An upper bound, if no more than `call_depth` of its functions are ever on the stack.
  std::size_t stack_size(std::size_t call_depth) const;

 private:
  Mapping memory_;
  /// Their offsets in the memory.
  std::map<std::string, std::size_t, std::less<>> functions_;
  /// The largest first.
  std::vector<std::size_t> frames_;
  std::size_t code_size_ = 0;
};

}  // namespace pjrun::direct
