#pragma once

#include <cstdint>
#include <format>
#include <string>

#include "support/text.h"

namespace pjrun {

/// Where an op comes from, in the program that was exported.
struct SourceOrigin {
  /// As JAX calls it, such as "log" or "cholesky".
  std::string op;
  /// Empty if it was not recorded.
  std::string file;
  std::int64_t line = 0;
  std::string function;

  auto operator<=>(const SourceOrigin&) const = default;
};

/// Such as "log at model.py:12".
inline std::string to_string(const SourceOrigin& origin) {
  const std::string op = printable(origin.op);
  return origin.file.empty()
             ? op
             : std::format("{} at {}:{}", op, printable(origin.file, 1000), origin.line);
}

}  // namespace pjrun
