#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "pjrun/api.h"

namespace pjrun {

struct InstallOptions {
  /// A wheel to unpack, with no Python or network. Otherwise uv or pip fetches the plugin.
  std::optional<std::filesystem::path> wheel;
  /// Called a few times a second. Throwing from it cancels the installation.
  std::function<void(std::string_view doing, std::chrono::duration<double> elapsed)> on_progress;
};

/// Adds a back end's plugin to the user's data folder, whole or not at all, and returns its path.
/// `backend` is a name such as "cuda" or "cuda12", and may be empty if a wheel is given.
PJRUN_API std::filesystem::path install_plugin(std::string_view backend,
                                               const InstallOptions& options = {});

}  // namespace pjrun
