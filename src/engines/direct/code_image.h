#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engines/direct/debugger.h"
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

 private:
  Mapping memory_;
  /// Their offsets in the memory.
  std::map<std::string, std::size_t, std::less<>> functions_;
  std::size_t code_size_ = 0;
  std::list<DebuggerEntry> for_debugger_;
};

}  // namespace pjrun::direct
