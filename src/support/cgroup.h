#pragma once

#include <filesystem>

namespace pjrun {

/// How many cores' worth of time this process's cgroups allow, rounded up. It is INT_MAX where
/// there is no limit. `system_root` is where /proc and /sys are.
int cgroup_core_limit(const std::filesystem::path& system_root);

}  // namespace pjrun
