#pragma once

#include <cstddef>
#include <string_view>

namespace pjrun::text {

/// Splits MLIR text into tokens: words (with any sigil), strings, "->" and single characters.
/// Comments and blanks are skipped. Tokens are views into the text, and empty at its end.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) { advance(); }

  std::string_view peek() const noexcept { return token_; }
  bool done() const noexcept { return token_.empty(); }
  std::string_view next();

  /// Consumes the token if it is `wanted`.
  bool accept(std::string_view wanted);
  void expect(std::string_view wanted);

  /// Consumes one token or, at an opening bracket, everything up to its match.
  std::string_view next_group();

  /// The line of the current token, for messages.
  std::size_t line() const;

 private:
  void advance();
  std::size_t token_end(std::size_t start) const;

  std::string_view text_;
  std::string_view token_;
  std::size_t position_ = 0;
};

}  // namespace pjrun::text
