#include "stablehlo/tree_path.h"

#include <format>

#include "support/text.h"

namespace pjrun {

std::vector<std::string_view> path_keys(std::string_view path) { return split(path, "./[]'\""); }

std::string dotted_path(std::string_view path) { return join(path_keys(path), "."); }

std::optional<std::vector<std::string_view>> exact_keys(std::string_view path) {
  constexpr std::string_view quotes = "'\"";
  if (path.find_first_of(quotes) == std::string_view::npos)
    return path.contains('/') ? std::optional(split(path, "/")) : std::nullopt;
  std::vector<std::string_view> keys;
  for (;;) {
    const std::size_t open = path.find_first_of(quotes);
    keys.append_range(split(path.substr(0, open), "./[]"));
    if (open == std::string_view::npos) return keys;
    const std::size_t close = path.find(path[open], open + 1);
    if (close == std::string_view::npos) return std::nullopt;
    keys.push_back(path.substr(open + 1, close - open - 1));
    path.remove_prefix(close + 1);
  }
}

std::string exact_path(std::span<const std::string> keys) {
  std::string path = keys.front();
  for (const std::string& key : keys.subspan(1))
    path += std::format("[{0}{1}{0}]", key.contains('\'') ? '"' : '\'', key);
  return path;
}

}  // namespace pjrun
