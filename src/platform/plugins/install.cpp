#include "pjrun/install.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <thread>

#include "platform/plugins/search.h"
#include "support/child_process.h"
#include "support/fail.h"
#include "support/host.h"
#include "support/paths.h"
#include "support/text.h"
#include "support/zip.h"

namespace pjrun {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using plugins::Backend;

constexpr std::chrono::hours download_timeout(6);
constexpr std::size_t max_unpacked_bytes = std::size_t{16} << 30;

class Installer {
 public:
  Installer(fs::path home, const InstallOptions& options)
      : home_(std::move(home)), options_(options), lock_(take_lock()) {
    // With the lock held, anything here was left by an installer that was killed.
    fs::remove_all(staging_);
    fs::create_directories(packages_);
  }
  Installer(const Installer&) = delete;
  Installer& operator=(const Installer&) = delete;
  ~Installer() {
    std::error_code ignored;
    fs::remove_all(staging_, ignored);
  }

  void unpack(const fs::path& wheel) const {
    std::size_t total = 0;
    std::vector<std::byte> chunk(std::size_t{1} << 20);
    for (const ZipMember& member : list_zip(File::open(wheel).map())) {
      const fs::path name = fs::path(member.name).lexically_normal();
      if (name.empty() || name.is_absolute() || *name.begin() == "..")
        reject("its member '{}' points outside it", printable(member.name));
      total += member.size;
      if (total > max_unpacked_bytes)
        reject("it unpacks to over {}", format_bytes(max_unpacked_bytes));
      fs::create_directories((packages_ / name).parent_path());
      write_atomically(packages_ / name, member.is_executable ? 0777 : 0666, [&](const File& file) {
        const ReadExactly read = member.open();
        for (std::size_t left = member.size; left > 0;) {
          const std::span piece(chunk.data(), std::min(left, chunk.size()));
          read(piece);
          file.write(as_text(piece));
          left -= piece.size();
          report(std::format("unpacking {}", name.filename().native()));
        }
      });
    }
  }

  void download(const Backend& backend) const {
    const std::vector<std::vector<std::string>> tools = {
        {"uv", "pip", "install", "--no-cache", "--no-python-downloads"},
        {"python3", "-m", "pip", "install", "--no-cache-dir", "--no-compile",
         "--disable-pip-version-check", "--no-input"}};
    for (std::vector<std::string> command : tools) {
      // The wheels hold no Python that pjrun runs, so the version only has to satisfy their tags.
      command.insert(command.end(),
                     {"--only-binary=:all:", "--python-version=3.13", "--target", packages_});
      command.insert(command.end(), backend.requirements.begin(), backend.requirements.end());
      if (const std::optional<ChildOutcome> outcome = try_run(std::move(command))) {
        if (outcome->exit_status.value_or(0) == 0 && !outcome->signal) return;
        const std::vector<std::string_view> lines = split(outcome->output, "\r\n");
        fail(ErrorCode::unavailable, "the download failed: {}",
             lines.empty() ? "it was stopped" : printable(trim(lines.back()), 400));
      }
    }
    fail(ErrorCode::not_found,
         "neither uv nor python3 is in PATH; install one, or give a wheel with --wheel");
  }

  /// `wanted` may be null.
  fs::path commit(const Backend* wanted) const {
    for (const Backend& backend : plugins::backends()) {
      for (const std::string_view library : backend.libraries) {
        if (!is_present(packages_ / library)) continue;
        if (wanted != nullptr && wanted->platform != backend.platform)
          reject("it holds the {} plugin, not {}", backend.name, wanted->platform);
        const fs::path target = home_ / backend.name;
        if (renameat2(AT_FDCWD, packages_.c_str(), AT_FDCWD, target.c_str(),
                      is_present(target) ? RENAME_EXCHANGE : 0) != 0) {
          fail_with_errno(errno, "replace", target.native());
        }
        return target / library;
      }
    }
    reject(
        "it holds no plugin that pjrun knows; unpack it yourself, and pass the library with "
        "--plugin");
  }

 private:
  void report(std::string_view doing) const {
    if (options_.on_progress) options_.on_progress(doing, Clock::now() - start_);
  }

  File take_lock() const {
    fs::create_directories(home_);
    File lock(open((home_ / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (lock.descriptor() < 0) fail_with_errno(errno, "write to", home_.native());
    while (flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) fail_with_errno(errno, "lock", home_.native());
      report("waiting for another installation");
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    return lock;
  }

  std::size_t bytes_staged() const {
    std::size_t total = 0;
    std::error_code error;
    for (fs::recursive_directory_iterator entry(staging_, error); entry != decltype(entry)();
         entry.increment(error)) {
      const std::uintmax_t size = entry->file_size(error);
      if (!error) total += size;
    }
    return total;
  }

  /// Empty if there is no such program.
  std::optional<ChildOutcome> try_run(std::vector<std::string> command) const {
    try {
      return run_child(
          {.arguments = std::move(command),
           // PYTHONSAFEPATH keeps a pip.py in the working directory from being run.
           .environment = {"TMPDIR=" + staging_.native(), "PYTHONDONTWRITEBYTECODE=1",
                           "PYTHONSAFEPATH=1"},
           .timeout = download_timeout,
           .on_wait = [&](Seconds) { report("downloading: " + format_bytes(bytes_staged())); }});
    } catch (const Error& error) {
      if (error.code() != ErrorCode::not_found) throw;
      return std::nullopt;
    }
  }

  fs::path home_;
  fs::path staging_ = home_ / ".staging";
  fs::path packages_ = staging_ / "packages";
  const InstallOptions& options_;
  Clock::time_point start_ = Clock::now();
  File lock_;
};

/// The last part of a wheel's name gives its platform, as in "manylinux_2_27_aarch64".
void require_this_processor(const fs::path& wheel) {
  for (const std::string_view processor : {"x86_64", "aarch64"}) {
    if (processor != processor_name && wheel.stem().native().ends_with(processor)) {
      reject("it is for {}, and this machine is {}", processor, processor_name);
    }
  }
}

}  // namespace

fs::path install_plugin(std::string_view name, const InstallOptions& options) {
  return while_doing(
      std::format("cannot install {}", options.wheel ? options.wheel->native() : printable(name)),
      [&] {
        const Backend* backend = plugins::backend_to_install(name);
        if (backend == nullptr && !(name.empty() && options.wheel)) {
          fail(ErrorCode::not_found, "there is no such back end; there are {}",
               plugins::platform_names());
        }
        if (backend != nullptr && !std::ranges::contains(backend->processors, processor_name)) {
          fail(ErrorCode::unimplemented, "it has no plugin for {}", processor_name);
        }
        if (options.wheel) require_this_processor(*options.wheel);
        const std::optional<fs::path> home = plugins::user_plugin_directory();
        if (!home) fail(ErrorCode::not_found, "there is no data folder: set HOME or XDG_DATA_HOME");
        const Installer installer(*home, options);
        options.wheel ? installer.unpack(*options.wheel) : installer.download(*backend);
        return installer.commit(backend);
      });
}

}  // namespace pjrun
