#pragma once

#include <cstddef>
#include <format>
#include <string>

namespace pjrun {

/// Both count from 1. A column is in bytes.
struct TextPosition {
  std::size_t line = 1;
  std::size_t column = 1;
};

inline std::string to_string(const TextPosition& position) {
  return std::format("line {}, column {}", position.line, position.column);
}

}  // namespace pjrun
