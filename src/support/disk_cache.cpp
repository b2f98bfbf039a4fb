#include "support/disk_cache.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "support/hash.h"
#include "support/host.h"

namespace pjrun {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view entry_suffix = ".pjcache";
constexpr std::size_t key_length = 32;
// Recording every hit would put a write in every start-up.
constexpr std::int64_t seconds_between_touches = 600;

fs::path directory_for(const CacheOptions& options) {
  if (!options.enabled) return {};
  std::error_code ignored;
  if (!options.directory.empty()) return fs::absolute(options.directory, ignored);
  if (const auto named = environment_variable("PJRUN_CACHE_DIR"))
    return fs::absolute(*named, ignored);
  return user_directory("XDG_CACHE_HOME", ".cache").value_or("");
}

/// Covers the key too, so that an entry under another's name is not believed.
std::string checksum(const std::string& key, MessageView parts) {
  parts.push_back(key);
  return digest(parts);
}

}  // namespace

DiskCache::DiskCache(const CacheOptions& options)
    : directory_(directory_for(options)), max_bytes_(options.max_bytes) {}

std::string DiskCache::key_for(MessageView parts) {
  parts.push_back(build_id());
  return digest(parts);
}

fs::path DiskCache::path_for(const std::string& key) const {
  return directory_ / (key + std::string(entry_suffix));
}

std::optional<Message> DiskCache::find(const std::string& key) const {
  if (directory_.empty()) return std::nullopt;
  const File file(open(path_for(key).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  if (file.descriptor() < 0) return std::nullopt;
  try {
    const struct stat status = file.status();
    const bool trusted = S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
                         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
    if (!trusted) return std::nullopt;
    Message value = read_message(file.read(status.st_size));
    const SharedBytes stored_checksum = value.back();
    value.pop_back();
    if (stored_checksum.view() != checksum(key, view_of(value))) return std::nullopt;
    if (std::time(nullptr) - status.st_mtime > seconds_between_touches) {
      futimens(file.descriptor(), nullptr);
    }
    return value;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

void DiskCache::store(const std::string& key, const MessageView& value) const {
  std::uint64_t size = 0;
  for (const std::string_view part : value) size += part.size();
  if (directory_.empty() || size > max_bytes_) return;
  try {
    if (fs::create_directories(directory_)) fs::permissions(directory_, fs::perms::owner_all);
    const std::string sum = checksum(key, value);
    MessageView parts = value;
    parts.push_back(sum);
    write_atomically(path_for(key), 0600, [&](const File& file) { write_message(file, parts); });
    // Listing a full cache takes as long as a small compile. Small entries take turns, by their
    // keys, so that it is listed about once for each thousandth of the cap that is written.
    if (std::hash<std::string>()(key) % (max_bytes_ / 1000 + 1) <= size) evict(path_for(key));
  } catch (const std::exception&) {
    // A read-only or full disk costs a compile next time, and nothing else.
  }
}

std::vector<DiskCache::Entry> DiskCache::entries() const {
  std::vector<Entry> found;
  std::error_code ignored;
  for (const fs::directory_entry& item : fs::directory_iterator(directory_, ignored)) {
    // This matches a temporary file that a killed process left, too.
    struct stat status = {};
    if (item.path().filename().native().find(entry_suffix) == key_length &&
        lstat(item.path().c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
      found.push_back({item.path(), static_cast<std::uint64_t>(status.st_size), status.st_mtime});
    }
  }
  std::ranges::sort(found, {}, &Entry::last_used);
  return found;
}

void DiskCache::evict(const fs::path& newest) const {
  const std::vector<Entry> all = entries();
  std::uint64_t total = 0;
  for (const Entry& entry : all) total += entry.bytes;
  for (auto entry = all.begin(); entry != all.end() && total > max_bytes_; ++entry) {
    if (entry->path == newest) continue;
    unlink(entry->path.c_str());
    total -= entry->bytes;
  }
}

}  // namespace pjrun
