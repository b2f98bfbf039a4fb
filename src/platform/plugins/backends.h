#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pjrun::plugins {

/// A family of plugins. The table of them drives search, aliases, installing and help.
struct Backend {
  std::string_view name;
  /// JAX's name for its devices.
  std::string_view platform;
  std::vector<std::string_view> aliases;
  /// Where its wheels put the plugin, under site-packages.
  std::vector<std::string_view> libraries;
  /// What pip installs.
  std::vector<std::string_view> requirements;
  /// The processors that it has wheels for.
  std::vector<std::string_view> processors;
  /// Says why the machine whose files are under `root` has no such device. Loads no library.
  std::optional<std::string> (*hardware_absent)(const std::filesystem::path& root);
  int cuda_major = 0;
};

/// In order of preference: accelerators first, and the CPU last.
std::span<const Backend> backends();

/// The first that has this name, platform or alias, in any letter case. Null if none does.
const Backend* backend_named(std::string_view name);

/// The same, but where the name leaves the version of CUDA open, one that this machine can run.
const Backend* backend_to_install(std::string_view name);

/// The one whose wheels hold this file, judged by its path alone. Null if none does.
const Backend* backend_of_file(const std::filesystem::path& plugin);

/// For help and messages, such as "cuda (gpu, nvidia), rocm (amd), cpu".
std::string platform_names();

}  // namespace pjrun::plugins
