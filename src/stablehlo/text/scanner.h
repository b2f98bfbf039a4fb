#pragma once

#include <cstddef>
#include <string_view>

#include "stablehlo/text_position.h"
#include "support/fail.h"

namespace pjrun::text {

/// Whether the token is a bare name or a number.
bool is_word(std::string_view token);

/// Splits MLIR text into tokens: words (with any sigil), strings, "->" and single characters.
/// Comments and blanks are skipped. Tokens are views into the text, and empty at its end.
class Scanner {
 public:
  /// Held while a parser reads something that may be inside another of its kind.
  class Nesting {
   public:
    explicit Nesting(Scanner& scanner);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --scanner_.depth_; }

   private:
    Scanner& scanner_;
  };

  explicit Scanner(std::string_view text) : text_(text), token_(text.substr(0, 0)) { advance(); }

  std::string_view peek() const noexcept { return token_; }
  std::string_view peek_second() const;
  bool done() const noexcept { return token_.empty(); }
  std::string_view next();

  /// Consumes the token if it is `wanted`.
  bool accept(std::string_view wanted);
  void expect(std::string_view wanted);
  [[noreturn]] void fail_expecting(std::string_view wanted) const;

  /// Calls `read_item` for each item of a list with commas, and consumes `end`.
  template <class ReadItem>
  void for_each_until(std::string_view end, const ReadItem& read_item) {
    if (accept(end)) return;
    do read_item();
    while (accept(","));
    expect(end);
  }

  /// Consumes a word, with its sign and its exponent's.
  std::string_view next_number();
  /// Consumes one token or, at an opening bracket, everything up to its match.
  std::string_view next_group() { return skip_group(SIZE_MAX); }
  /// The same, within the limit on nesting. It is for text that a plugin will parse.
  std::string_view next_nested_group();

  /// From `begin` to the end of the last token that was consumed.
  std::string_view since(const char* begin) const { return {begin, consumed_up_to_}; }
  /// Continues from where a copy of this scanner stands.
  void move_to(const Scanner& other);

  /// Of the current token, for messages.
  TextPosition position() const;
  std::size_t size() const noexcept { return text_.size(); }

 private:
  void advance();
  std::size_t token_end(std::size_t start) const;
  std::string_view skip_group(std::size_t max_depth);

  std::string_view text_;
  std::string_view token_;
  const char* consumed_up_to_ = nullptr;
  std::size_t line_ = 1;
  std::size_t line_start_ = 0;
  std::size_t depth_ = 0;
};

/// Runs `work`. An error leaves with the position before it.
template <class Work>
auto at(const TextPosition& position, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", to_string(position), error.what());
  }
}

}  // namespace pjrun::text
