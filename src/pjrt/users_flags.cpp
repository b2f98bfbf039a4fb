#include "pjrt/users_flags.h"

#include <filesystem>
#include <vector>

#include "support/fail.h"
#include "support/file.h"
#include "support/host.h"
#include "support/text.h"

namespace pjrun::pjrt {
namespace {

constexpr std::size_t max_flag_file_bytes = std::size_t{1} << 20;

struct Flag {
  std::string_view name;
  std::string_view value;
};

/// Each is --name or --name=value, and a value may be in quotes.
std::vector<Flag> parse_flags(std::string_view text) {
  std::vector<Flag> flags;
  const auto take_until = [&](std::string_view ends) {
    const std::string_view piece = text.substr(0, text.find_first_of(ends));
    text.remove_prefix(piece.size());
    return piece;
  };
  const auto accept = [&](std::string_view start) {
    const bool is_there = text.starts_with(start);
    if (is_there) text.remove_prefix(start.size());
    return is_there;
  };
  while (!(text = trim(text)).empty()) {
    accept("--");
    Flag& flag = flags.emplace_back(take_until("= \t\r\n"));
    if (!accept("=")) continue;
    const std::string_view quote = accept("'") ? "'" : accept("\"") ? "\"" : "";
    flag.value = take_until(quote.empty() ? " \t\r\n" : quote);
    accept(quote);
  }
  return flags;
}

}  // namespace

std::string users_flags() {
  std::string value = environment_variable("XLA_FLAGS").value_or("");
  if (trim(value).empty() || trim(value).starts_with('-')) return value;
  return while_doing(
      std::format("XLA_FLAGS must be flags that start with --, or name a file of them, and is '{}'",
                  printable(value)),
      [&] { return std::string(File::open(value).read(max_flag_file_bytes).view()); });
}

std::optional<std::string_view> value_of_flag(std::string_view flags, std::string_view name) {
  std::optional<std::string_view> value;
  for (const Flag& flag : parse_flags(flags)) {
    if (flag.name == name) value = flag.value;
  }
  return value;
}

std::string flags_identity(const Attributes& others) {
  const std::string flags = users_flags();
  std::string identity = flags;
  const auto add_if_file = [&](const std::filesystem::path& path) {
    std::error_code not_a_file;
    if (std::filesystem::is_regular_file(path, not_a_file)) identity += file_identity(path);
  };
  for (const Flag& flag : parse_flags(flags)) add_if_file(flag.value);
  for (const auto& [name, value] : others) {
    if (const auto* text = std::get_if<std::string>(&value)) add_if_file(*text);
  }
  return identity;
}

}  // namespace pjrun::pjrt
