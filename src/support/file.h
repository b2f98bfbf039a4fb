#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace pjrun {

/// Read-only bytes that keep their storage alive. Cheap to copy.
class SharedBytes {
 public:
  SharedBytes() = default;
  explicit SharedBytes(std::string bytes);
  SharedBytes(std::shared_ptr<const void> owner, std::string_view view)
      : owner_(std::move(owner)), view_(view) {}

  std::string_view view() const noexcept { return view_; }

  /// `part` must lie within these bytes.
  SharedBytes share(std::string_view part) const { return {owner_, part}; }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view view_;
};

/// An open descriptor. Errors give the reason only; the caller names the file.
class File {
 public:
  explicit File(int descriptor) noexcept : descriptor_(descriptor) {}
  static File open(const std::filesystem::path& path, int extra_flags = 0);
  /// A nameless file in memory.
  static File in_memory();

  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept;
  ~File();

  int descriptor() const noexcept { return descriptor_; }
  struct stat status() const;

  /// A private copy of the rest of the file, which may be a pipe. Refuses more than `limit` bytes.
  SharedBytes read(std::size_t limit) const;
  /// The whole of a regular file, with no copy.
  SharedBytes map() const;
  void write(std::string_view bytes) const;

 private:
  int descriptor_;
};

/// Has `fill` write a temporary file beside `path`, and renames that into place.
void write_atomically(const std::filesystem::path& path, mode_t mode,
                      const std::function<void(const File&)>& fill);

/// The same for a file that the user named: writes through a symbolic link, and keeps the
/// permissions of a file that is already there.
void replace_file(const std::filesystem::path& path, const std::function<void(const File&)>& fill);

/// A temporary file is named after its target, with this and a random number added.
inline constexpr std::string_view temporary_file_marker = ".partial-";

}  // namespace pjrun
