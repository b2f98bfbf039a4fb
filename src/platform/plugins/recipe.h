#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pjrt/client.h"
#include "pjrun/options.h"

namespace pjrun::plugins {

/// All that it takes to make a client, so that the host and the worker make the same one.
struct ClientRecipe {
  std::filesystem::path plugin;
  Attributes options;
  /// Libraries that the plugin opens by name, and would not find itself.
  std::vector<std::string> preload;
  /// Variables, with text values, to set if they are unset.
  Attributes environment;
  /// The size of the CPU plugin's pools, or 0 for its default.
  int thread_count = 0;

  /// `platform` is empty for a plugin that has not yet told its own.
  static ClientRecipe make(std::filesystem::path plugin, std::string_view platform,
                           const RuntimeOptions& options, const std::filesystem::path& system_root);

  std::string encode() const;
  static ClientRecipe decode(std::string_view bytes);

  /// Opens the plugin in this process.
  const pjrt::Plugin& open_plugin() const;
  pjrt::SharedClient make_client(std::optional<pjrt::Exchange> exchange = {}) const;
};

inline bool is_gpu(std::string_view platform) {
  return platform == "cuda" || platform == "rocm" || platform == "oneapi";
}

/// Refuses values that a plugin would abort on.
void check_client_options(const RuntimeOptions& options);

}  // namespace pjrun::plugins
