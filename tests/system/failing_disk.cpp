// For LD_PRELOAD. After its first bytes, a write to a file under $DISK_FOLDER finds the disk full
// or, if $DISK_FAULT is "kill", ends the process.

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <string>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t write(int descriptor, const void* data, size_t size) {
  std::error_code ignored;
  const std::string path =
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
  if (!path.starts_with(std::getenv("DISK_FOLDER")) || lseek(descriptor, 0, SEEK_CUR) < 16) {
    return syscall(SYS_write, descriptor, data, size);
  }
  if (std::getenv("DISK_FAULT") == std::string("kill")) raise(SIGKILL);
  errno = ENOSPC;
  return -1;
}
