#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "pjrun/array.h"

namespace pjrun {

struct CallAttribute {
  /// Numbered as in XLA's FFI.
  enum class Kind { array = 1, dictionary, scalar, string };

  std::string name;
  Kind kind;
  ElementType element = ElementType::uint8;
  std::string bytes;
  std::vector<CallAttribute> members;
};

/// A custom call in a program for the direct engine.
struct CallSite {
  std::string target;
  std::vector<ArrayType> arguments;
  std::vector<ArrayType> results;
  /// Sorted by name.
  std::vector<CallAttribute> attributes;
};

/// Each site becomes `void symbol(void* results, void** arguments)`, with its int32 index as a
/// first argument. The plugin links only the C library's math functions, so this borrows the name
/// of one that XLA never calls.
inline constexpr std::string_view call_site_symbol = "nexttowardf";

/// Whether XLA itself implements the target.
bool is_xla_target(std::string_view target);

}  // namespace pjrun
