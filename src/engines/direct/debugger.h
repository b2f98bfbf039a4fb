#pragma once

#include <cstdint>
#include <string>

namespace pjrun::direct {

/// While it lives, gdb and lldb know the names of the functions in an ELF object that is loaded.
class DebuggerEntry {
 public:
  explicit DebuggerEntry(std::string object);
  DebuggerEntry(const DebuggerEntry&) = delete;
  DebuggerEntry& operator=(const DebuggerEntry&) = delete;
  ~DebuggerEntry();

  /// As gdb's manual lays it out, under "JIT Compilation Interface".
  struct Link {
    Link* next;
    Link* previous;
    const char* object;
    std::uint64_t size;
  };

 private:
  std::string object_;
  Link link_;
};

}  // namespace pjrun::direct
