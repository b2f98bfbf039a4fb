#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pjrt/api.h"
#include "pjrun/attribute.h"
#include "support/version.h"

namespace pjrun::pjrt {

/// A loaded plugin. It is initialised once, and never unloaded.
class Plugin {
 public:
  static const Plugin& open(const std::filesystem::path& path);

  const Api& api() const noexcept { return api_; }
  const std::filesystem::path& path() const noexcept { return path_; }
  const Attributes& attributes() const noexcept { return attributes_; }

  std::string api_version() const;
  std::optional<Version> stablehlo_version() const { return version("stablehlo_current_version"); }
  std::optional<Version> oldest_stablehlo_version() const {
    return version("stablehlo_minimum_version");
  }

  std::vector<const PJRT_Extension_Base*> extensions() const;
  std::vector<std::string> extension_names() const;

 private:
  Plugin(std::filesystem::path path, const PJRT_Api& table);
  std::optional<Version> version(std::string_view attribute) const;

  std::filesystem::path path_;
  Api api_;
  Attributes attributes_;
};

}  // namespace pjrun::pjrt
