#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pjrun {

#if defined(__x86_64__)
inline constexpr std::string_view processor_name = "x86_64";
#else
inline constexpr std::string_view processor_name = "aarch64";
#endif

/// A hash of the sources that this library was built from, and of the compiler and its flags.
std::string_view build_id();

/// The variable's value. Empty counts as unset.
std::optional<std::string> environment_variable(const char* name);

/// No value unsets it. This and the two beside it share a lock, which the C library lacks.
void set_environment_variable(const char* name, const std::optional<std::string>& value);
/// As NAME=VALUE.
std::vector<std::string> whole_environment();

/// pjrun's folder under an XDG base directory, such as ("XDG_CACHE_HOME", ".cache").
std::optional<std::filesystem::path> user_directory(const char* variable, const char* under_home);

/// Where the files that ship with pjrun may be, relative to the library or the command. The Python
/// module, which is elsewhere, changes them as it is imported.
std::vector<std::filesystem::path>& support_directories();

/// Opaque bytes that differ between processors that need different machine code.
std::string processor_identity();

/// Opaque text that changes when the file is replaced, found without reading it.
std::string file_identity(const std::filesystem::path& path);

/// How many forks lie between this process and the one that first called this.
unsigned fork_depth() noexcept;

/// In bytes.
std::size_t physical_memory();

/// The cores that this thread may run on.
int available_cores();
/// The same, but no more than the process's cgroups give it time for.
int usable_cores();
/// Moves this thread to another of them, if there is one, and leaves it free to return.
void move_off_core(int core) noexcept;

}  // namespace pjrun
