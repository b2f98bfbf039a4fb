#include "support/text.h"

#include <algorithm>
#include <array>
#include <format>

#include "support/fail.h"

namespace pjrun {

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    if (end > start) pieces.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::string printable(std::string_view text, std::size_t max_length) {
  std::string safe;
  for (const char c : text.substr(0, max_length)) {
    const auto byte = static_cast<unsigned char>(c);
    safe += byte < 0x20 || byte == 0x7f ? std::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return text.size() > max_length ? safe + "..." : safe;
}

std::string list_of(std::span<const std::string> items, std::size_t max_shown) {
  if (items.empty()) return "none";
  const std::size_t shown = std::min(items.size(), max_shown);
  std::string list;
  for (std::size_t i = 0; i < shown; ++i) list += (i == 0 ? "" : ", ") + printable(items[i]);
  return shown == items.size() ? list : std::format("{} and {} more", list, items.size() - shown);
}

std::string count_of(std::size_t count, std::string_view noun) {
  return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string c_identifier(std::string_view text) {
  std::string name;
  for (const char c : text) {
    const bool is_kept = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    if (is_kept || !name.ends_with('_')) name += is_kept ? c : '_';
  }
  return name;
}

std::string format_ranges(std::span<const int> numbers) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += std::format("{}{}", first == 0 ? "" : ",", numbers[first]);
    if (last != first) text += std::format("-{}", numbers[last]);
  }
  return text.empty() ? "none" : text;
}

std::string_view plain_text(std::string_view bytes) {
  constexpr std::string_view utf8_mark = "\xef\xbb\xbf";
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
    reject("it is UTF-16 text; save it as UTF-8");
  return bytes.substr(bytes.starts_with(utf8_mark) ? utf8_mark.size() : 0);
}

std::string format_bytes(std::size_t bytes) {
  if (bytes < 1024) return std::format("{} B", bytes);
  constexpr std::array units = {"KiB", "MiB", "GiB", "TiB"};
  double size = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < units.size(); ++unit) size /= 1024;
  return std::format("{:.1f} {}", size, units[unit]);
}

bool is_listed(std::string_view list, std::string_view word) {
  if (word.empty() || word.contains(' ')) return false;
  for (std::size_t at = 0; (at = list.find(word, at)) != std::string_view::npos; ++at) {
    const std::size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

}  // namespace pjrun
