#include <print>

#include "support/disk_cache.h"
#include "support/fail.h"
#include "support/text.h"
#include "tools/pjrun/commands.h"
#include "tools/pjrun/output.h"

namespace pjrun::cli {

void cache(const CommandLine& line) {
  const DiskCache disk(line.runtime.cache);
  if (disk.directory().empty())
    fail(ErrorCode::not_found, "there is no cache: set HOME or PJRUN_CACHE_DIR");
  const bool clear = line.cache_action == "clear";
  std::uint64_t total = 0;
  Json entries = Json::array();
  for (const DiskCache::Entry& entry : disk.entries()) {
    total += entry.bytes;
    entries.push_back(
        {{"file", entry.path.filename()}, {"bytes", entry.bytes}, {"last_used", entry.last_used}});
    if (clear) std::filesystem::remove(entry.path);
  }
  if (line.json)
    return print_json({{"directory", disk.directory()},
                       {"bytes", total},
                       {clear ? "removed" : "entries", entries}});
  std::println("{}: {}{}, {}", disk.directory().native(), clear ? "removed " : "",
               count_of(entries.size(), "file"), format_bytes(total));
}

}  // namespace pjrun::cli
