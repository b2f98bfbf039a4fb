#pragma once

#include <charconv>
#include <cstddef>
#include <format>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pjrun {

std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);

/// The non-empty pieces between any of the `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// Each item as `std::format` writes it, with the separator between them.
template <std::ranges::input_range Items>
std::string join(const Items& items, std::string_view separator) {
  std::string text;
  for (std::string_view before; const auto& item : items) {
    text += std::exchange(before, separator);
    if constexpr (std::convertible_to<decltype(item), std::string_view>) {
      text += item;
    } else {
      text += std::format("{}", item);
    }
  }
  return text;
}

/// Text from a file, made safe for a message: control bytes escaped, and cut if long.
std::string printable(std::string_view text, std::size_t max_length = 200);

/// "a, b, c", ending in "and 7 more" past `max_shown`; "none" if empty.
std::string list_of(std::span<const std::string> items, std::size_t max_shown = 12);

/// "1 array" or "3 arrays".
std::string count_of(std::size_t count, std::string_view noun);

/// With an underscore in place of each run of anything but ASCII letters and digits.
std::string c_identifier(std::string_view text);

/// Sorted numbers, such as "0-3,8".
std::string format_ranges(std::span<const int> numbers);

/// A text file's contents with no byte-order mark. Throws if it is UTF-16.
std::string_view plain_text(std::string_view bytes);

/// Such as "512 B" or "1.5 MiB".
std::string format_bytes(std::size_t bytes);

/// The number that the whole of `text` spells.
template <class T>
std::optional<T> parse_number(std::string_view text) {
  T value{};
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  return error == std::errc() && end == last ? std::optional(value) : std::nullopt;
}

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Whether `word` is one of the words in `list`, which spaces separate.
bool is_listed(std::string_view list, std::string_view word);

}  // namespace pjrun
