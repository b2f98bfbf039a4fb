#include "stablehlo/checks.h"

#include <ranges>

#include "array/literal.h"
#include "support/fail.h"
#include "support/memory.h"
#include "support/text.h"

namespace pjrun {
namespace {

constexpr std::size_t most_shown_elements = 32;

std::string filled_in(std::string_view message, const auto& text_of_value) {
  std::string text;
  for (const auto [i, piece] :
       std::views::enumerate(std::views::split(message, Checks::value_mark))) {
    const std::string_view part(piece);
    text += i % 2 == 0 ? printable(part, 4000)
                       : text_of_value(parse_number<std::uint32_t>(part).value_or(UINT32_MAX));
  }
  return text;
}

}  // namespace

std::string Checks::without_values(std::string_view message) {
  return filled_in(message, [](std::size_t /*index*/) { return "..."; });
}

void Checks::require_passed(std::span<const ArrayView> values) const {
  const auto failed = load_unaligned<std::uint32_t>(values[0].bytes().data());
  if (failed == 0) return;
  if (failed > messages.size()) reject("a check failed");
  reject("{}", filled_in(messages[failed - 1], [&](std::size_t index) {
           return ++index < values.size()
                      ? format_values({results[index], values[index]}, most_shown_elements)
                      : "...";
         }));
}

}  // namespace pjrun
