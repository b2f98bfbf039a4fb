#include "support/cgroup.h"

#include <algorithm>
#include <climits>

#include "support/paths.h"
#include "support/text.h"

namespace pjrun {
namespace {

/// Version 2 has both numbers in one file, and version 1 has a file for each.
int core_limit_in(const std::filesystem::path& group, bool is_version_2) {
  const std::string setting = is_version_2 ? read_setting(group / "cpu.max")
                                           : read_setting(group / "cpu.cfs_quota_us") + " " +
                                                 read_setting(group / "cpu.cfs_period_us");
  const std::vector<std::string_view> words = split(setting, " ");
  if (words.size() != 2) return INT_MAX;
  const std::int64_t quota = parse_number<std::int64_t>(words[0]).value_or(0);
  const std::int64_t period = parse_number<std::int64_t>(words[1]).value_or(0);
  if (quota <= 0 || period <= 0) return INT_MAX;
  return static_cast<int>(std::min<std::int64_t>((quota - 1) / period + 1, INT_MAX));
}

}  // namespace

int cgroup_core_limit(const std::filesystem::path& system_root) {
  int limit = INT_MAX;
  const std::string groups = read_setting(system_root / "proc/self/cgroup");
  // Each line is NUMBER:CONTROLLERS:PATH. Version 2 names no controllers.
  for (const std::string_view line : split(groups, "\n")) {
    const std::size_t first = line.find(':') + 1;
    const std::size_t second = line.find(':', first);
    if (second == std::string_view::npos) continue;
    const std::string_view controllers = line.substr(first, second - first);
    if (!controllers.empty() && !std::ranges::contains(split(controllers, ","), "cpu")) continue;
    std::filesystem::path group = system_root / "sys/fs/cgroup" / controllers;
    limit = std::min(limit, core_limit_in(group, controllers.empty()));
    for (const std::string_view name : split(line.substr(second + 1), "/"))
      limit = std::min(limit, core_limit_in(group /= name, controllers.empty()));
  }
  return limit;
}

}  // namespace pjrun
