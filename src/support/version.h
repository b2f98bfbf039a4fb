#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "support/text.h"

namespace pjrun {

/// Major, minor, patch.
using Version = std::array<std::int64_t, 3>;

inline std::optional<Version> parse_version(std::string_view text) {
  const auto pieces = split(text, ".");
  Version version = {};
  if (pieces.size() != version.size()) return std::nullopt;
  for (std::size_t i = 0; i < version.size(); ++i) {
    const auto number = parse_number<std::int64_t>(pieces[i]);
    if (!number) return std::nullopt;
    version[i] = *number;
  }
  return version;
}

inline std::string to_string(const Version& version) {
  return std::to_string(version[0]) + "." + std::to_string(version[1]) + "." +
         std::to_string(version[2]);
}

}  // namespace pjrun
