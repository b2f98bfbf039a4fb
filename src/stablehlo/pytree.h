#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pjrun {

/// How an export's arguments or results are nested.
struct Pytree {
  /// Numbered as in the file. A custom node is a class of any kind.
  enum class Kind : std::uint8_t { leaf, none, tuple, list, dict, custom };

  Kind kind = Kind::none;
  std::vector<Pytree> children;
  /// One for each child, or none.
  std::vector<std::string> keys;
};

struct Pytrees {
  /// The pair of the positional arguments and the keyword ones.
  Pytree inputs;
  Pytree outputs;
};

}  // namespace pjrun
