#pragma once

#include <string>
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
  /// For messages, such as "eigh at model.py:12".
  std::string origin;
};

}  // namespace pjrun
