#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "platform/plugins/backends.h"

namespace pjrun::plugins {

/// Where `install_plugin` puts each back end's folder. Empty for a user with no home.
std::optional<std::filesystem::path> user_plugin_directory();

/// The folders to search, in order. None depends on the working directory.
std::vector<std::filesystem::path> search_roots();

/// The back end's plugins that lie in any root, as in a wheel or by their file name alone.
std::vector<std::filesystem::path> find_plugins(const Backend& backend,
                                                std::span<const std::filesystem::path> roots);

/// Text that differs between builds of a plugin, and is the same wherever one is installed.
std::string fingerprint(const std::filesystem::path& plugin);

/// Whether it is xla-cpu-pjrt 0.0.1, which ships with pjrun.
bool is_tested_plugin(const std::filesystem::path& plugin);

}  // namespace pjrun::plugins
