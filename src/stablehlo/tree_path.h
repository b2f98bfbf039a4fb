#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pjrun {

/// The keys of a path in any spelling. One with a dot in it counts as two.
std::vector<std::string_view> path_keys(std::string_view path);

/// Spells a pytree path one way: "a['b'][0]", "a/b/0" and ".a.b.0" all give "a.b.0".
std::string dotted_path(std::string_view path);

/// The path's keys, if its spelling shows where each ends: "a['b.c']" and "a/b.c" give a and b.c.
/// "a.b.c" gives nothing.
std::optional<std::vector<std::string_view>> exact_keys(std::string_view path);

/// Such as "a['b.c']", for a path whose dotted spelling is another's too.
std::string exact_path(std::span<const std::string> keys);

}  // namespace pjrun
