#include "support/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <random>

#include "support/fail.h"
#include "support/memory.h"
#include "support/text.h"

namespace pjrun {

SharedBytes::SharedBytes(std::string bytes) {
  auto owner = std::make_shared<const std::string>(std::move(bytes));
  view_ = *owner;
  owner_ = std::move(owner);
}

File File::open(const std::filesystem::path& path, int extra_flags) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | extra_flags);
  if (descriptor < 0) fail_with_errno(errno, "open the file");
  return File(descriptor);
}

File File::in_memory() {
  const int descriptor = memfd_create("pjrun", MFD_CLOEXEC);
  if (descriptor < 0) fail_with_errno(errno, "create a file in memory");
  return File(descriptor);
}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

struct stat File::status() const {
  struct stat status = {};
  if (fstat(descriptor_, &status) != 0) fail_with_errno(errno, "examine the file");
  return status;
}

SharedBytes File::read(std::size_t limit) const {
  const auto require_within_limit = [limit](std::size_t size) {
    if (size <= limit) return;
    fail(ErrorCode::resource_exhausted, "the file is over the limit of {}", format_bytes(limit));
  };
  const auto known_size = static_cast<std::size_t>(status().st_size);
  require_within_limit(known_size);
  // The spare byte lets one more read find the end without growing the buffer.
  std::size_t capacity = known_size + 1;
  AlignedBytes buffer = allocate_aligned(capacity);
  for (std::size_t size = 0;;) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(::read(descriptor_, buffer.get() + size, capacity - size));
    if (count < 0) fail_with_errno(errno, "read the file");
    if (count == 0) {
      const std::string_view view = as_text({buffer.get(), size});
      return {std::move(buffer), view};
    }
    size += static_cast<std::size_t>(count);
    require_within_limit(size);
    if (size == capacity) {
      capacity = std::min(2 * capacity + 4096, limit + 1);
      AlignedBytes larger = allocate_aligned(capacity);
      copy_bytes(larger.get(), buffer.get(), size);
      buffer = std::move(larger);
    }
  }
}

SharedBytes File::map() const {
  auto mapping = std::make_shared<const Mapping>(
      Mapping::read_only(descriptor_, static_cast<std::size_t>(status().st_size)));
  return {mapping, as_text({mapping->data(), mapping->size()})};
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) fail_with_errno(errno, "write the file");
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void write_atomically(const std::filesystem::path& path, mode_t mode,
                      const std::function<void(const File&)>& fill) {
  const std::string temporary =
      std::format("{}{}{:08x}", path.native(), temporary_file_marker, std::random_device()());
  const File file(::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file.descriptor() < 0) fail_with_errno(errno, "create the file");
  try {
    fill(file);
    if (std::rename(temporary.c_str(), path.c_str()) != 0) {
      fail_with_errno(errno, "replace the file");
    }
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
}

void replace_file(const std::filesystem::path& path, const std::function<void(const File&)>& fill) {
  struct stat old = {};
  if (stat(path.c_str(), &old) != 0) return write_atomically(path, 0666, fill);
  if (!S_ISREG(old.st_mode)) reject("it exists, and is not a regular file");
  if (access(path.c_str(), W_OK) != 0) fail_with_errno(errno, "replace the file");
  write_atomically(std::filesystem::canonical(path), 0600, [&](const File& file) {
    fill(file);
    fchmod(file.descriptor(), old.st_mode & 0777);
  });
}

}  // namespace pjrun
