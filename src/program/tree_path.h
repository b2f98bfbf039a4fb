#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace pjrun {

/// Spells a pytree path one way: "a['b'][0]", "a/b/0" and ".a.b.0" all give "a.b.0".
inline std::string dotted_path(std::string_view path) {
  std::string dotted;
  for (const std::string_view component : split(path, "./[]'\"")) {
    if (!dotted.empty()) dotted += '.';
    dotted += component;
  }
  return dotted;
}

}  // namespace pjrun
