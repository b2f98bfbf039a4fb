#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "pjrun/options.h"
#include "support/message.h"

namespace pjrun {

/// Messages kept on disk by key, shared safely between processes.
///
/// Entries hold machine code, so only the user's own, private, checksummed files are believed.
/// Any trouble makes a look-up miss and a store do nothing.
class DiskCache {
 public:
  struct Entry {
    std::filesystem::path path;
    std::uint64_t bytes;
    std::int64_t last_used;  ///< Seconds since 1970.
  };

  explicit DiskCache(const CacheOptions& options);

  /// Empty if the cache is off.
  const std::filesystem::path& directory() const noexcept { return directory_; }

  /// A key for these parts, and for this build of pjrun.
  static std::string key_for(MessageView parts);

  std::optional<Message> find(const std::string& key) const;
  void store(const std::string& key, const MessageView& value) const;

  /// The cache's own files, least recently used first. Other files in the folder are left out.
  std::vector<Entry> entries() const;

 private:
  std::filesystem::path path_for(const std::string& key) const;
  void evict(const std::filesystem::path& newest) const;

  std::filesystem::path directory_;
  std::uint64_t max_bytes_;
};

}  // namespace pjrun
