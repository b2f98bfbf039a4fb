#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// Looking around the file system, where whatever cannot be read counts as absent.

namespace pjrun {

bool is_present(const std::filesystem::path& path);

/// The folder's entries whose names start with `prefix`, sorted.
std::vector<std::filesystem::path> children_of(const std::filesystem::path& folder,
                                               std::string_view prefix = {});

/// A small file such as one in /sys, trimmed.
std::string read_setting(const std::filesystem::path& path);

}  // namespace pjrun
