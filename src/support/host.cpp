#include "support/host.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "support/byte_reader.h"
#include "support/cgroup.h"
#include "support/fail.h"

#if defined(__x86_64__)
#include <stdbool.h>  // NOLINT(modernize-deprecated-headers): the next header spells bool _Bool
#include <sys/platform/x86.h>
#endif

namespace pjrun {
namespace {

std::mutex environ_mutex;

std::filesystem::path own_binary() {
  Dl_info info;
  void* map = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_binary), &info, &map, RTLD_DL_LINKMAP);
  const char* name = map == nullptr ? "" : static_cast<const link_map*>(map)->l_name;
  return std::filesystem::weakly_canonical(*name == '\0' ? "/proc/self/exe" : name);
}

// The loader may know this library by a relative path, so resolve it before the host can chdir.
[[maybe_unused]] const bool resolved_at_load = !support_directories().empty();

}  // namespace

const char* version() noexcept { return PJRUN_VERSION; }

std::optional<std::string> environment_variable(const char* name) {
  const std::scoped_lock lock(environ_mutex);
  const char* value = secure_getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

void set_environment_variable(const char* name, const std::optional<std::string>& value) {
  const std::scoped_lock lock(environ_mutex);
  value ? setenv(name, value->c_str(), 1) : unsetenv(name);
}

std::vector<std::string> whole_environment() {
  const std::scoped_lock lock(environ_mutex);
  std::vector<std::string> entries;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry)
    entries.emplace_back(*entry);
  return entries;
}

std::optional<std::filesystem::path> user_directory(const char* variable, const char* under_home) {
  // The XDG specification says to ignore a relative path.
  if (const auto base = environment_variable(variable); base && base->starts_with('/')) {
    return std::filesystem::path(*base) / "pjrun";
  }
  if (const auto home = environment_variable("HOME"); home && home->starts_with('/')) {
    return std::filesystem::path(*home) / under_home / "pjrun";
  }
  return std::nullopt;
}

std::vector<std::filesystem::path>& support_directories() {
  static std::vector<std::filesystem::path> directories = [] {
    const std::filesystem::path folder = own_binary().parent_path();
    // Seen from the library, from the command in a build tree, and from the installed command.
    return std::vector{folder / "pjrun", folder / "lib/pjrun",
                       (folder / PJRUN_SUPPORT_FROM_BIN).lexically_normal()};
  }();
  return directories;
}

std::string processor_identity() {
  std::string identity;
#if defined(__x86_64__)
  // glibc's copy of CPUID: the instruction itself traps in a virtual machine.
  identity += bytes_of(__x86_get_cpuid_feature_leaf(CPUID_INDEX_1)->cpuid_array[0]);
  for (unsigned leaf = CPUID_INDEX_1; leaf <= CPUID_INDEX_19; ++leaf) {
    identity += bytes_of(__x86_get_cpuid_feature_leaf(leaf)->active_array);
  }
#else
  identity += bytes_of(getauxval(AT_HWCAP));
  identity += bytes_of(getauxval(AT_HWCAP2));
#endif
  return identity;
}

std::string file_identity(const std::filesystem::path& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) fail_with_errno(errno, "examine", path.native());
  return std::format("{} {} {}.{}", path.native(), status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

unsigned fork_depth() noexcept {
  static unsigned depth = 0;
  [[maybe_unused]] static const int counting = pthread_atfork(nullptr, nullptr, [] { ++depth; });
  return depth;
}

std::size_t physical_memory() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

int available_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::thread::hardware_concurrency());
}

int usable_cores() {
  static const int quota = cgroup_core_limit("/");
  return std::min(available_cores(), quota);
}

void move_off_core(int core) noexcept {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return;
  cpu_set_t others = cores;
  CPU_CLR(core, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) sched_setaffinity(0, sizeof cores, &cores);
}

}  // namespace pjrun
