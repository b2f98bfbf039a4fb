#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pjrun::fuzz {

struct Parser {
  std::string_view name;
  /// It may throw. Anything else that goes wrong is a finding.
  void (*parse)(const std::string& bytes);
  /// Valid inputs to start from.
  std::vector<std::string> (*seeds)();
};

std::span<const Parser> targets();

}  // namespace pjrun::fuzz
