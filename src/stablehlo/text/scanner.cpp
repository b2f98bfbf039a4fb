#include "stablehlo/text/scanner.h"

#include <algorithm>

#include "support/text.h"

namespace pjrun::text {
namespace {

constexpr std::size_t max_nesting = 200;

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '.' || c == '$';
}

bool is_one_of(std::string_view token, std::string_view characters) {
  return token.size() == 1 && characters.contains(token[0]);
}

[[noreturn]] void fail_too_deep(const TextPosition& position) {
  fail(ErrorCode::resource_exhausted, "{}: it nests over {} deep", to_string(position),
       max_nesting);
}

}  // namespace

bool is_word(std::string_view token) { return !token.empty() && is_word_character(token[0]); }

Scanner::Nesting::Nesting(Scanner& scanner) : scanner_(scanner) {
  if (scanner.depth_ == max_nesting) fail_too_deep(scanner.position());
  ++scanner.depth_;
}

std::size_t Scanner::token_end(std::size_t start) const {
  if (text_.substr(start, 2) == "->") return start + 2;
  std::size_t end = start;
  if (is_one_of(text_.substr(start, 1), "@%#!")) ++end;
  if (end < text_.size() && text_[end] == '"') {
    // A constant's string can be most of the file, and has no escapes.
    const std::size_t quote = std::min(text_.find('"', end + 1), text_.size());
    const std::string_view inside = text_.substr(end, quote - end);
    if (!inside.contains('\\') && !inside.contains('\n')) return std::min(quote + 1, text_.size());
    for (++end; end < text_.size() && text_[end] != '"' && text_[end] != '\n'; ++end) {
      if (text_[end] == '\\') ++end;
    }
    return std::min(end + 1, text_.size());
  }
  const bool is_value = text_[start] == '%';
  while (end < text_.size() && (is_word_character(text_[end]) || (is_value && text_[end] == '-')))
    ++end;
  return std::max(end, start + 1);
}

void Scanner::advance() {
  consumed_up_to_ = token_.data() + token_.size();
  std::size_t start = consumed_up_to_ - text_.data();
  for (bool in_comment = false; start < text_.size(); ++start) {
    const char c = text_[start];
    if (c == '\n') {
      ++line_;
      line_start_ = start + 1;
    }
    in_comment =
        c != '\n' && c != '\r' && (in_comment || (c == '/' && text_.substr(start, 2) == "//"));
    if (!in_comment && c != ' ' && c != '\t' && c != '\r' && c != '\n') break;
  }
  token_ = text_.substr(start, start < text_.size() ? token_end(start) - start : 0);
}

std::string_view Scanner::next() {
  const std::string_view token = token_;
  advance();
  return token;
}

std::string_view Scanner::peek_second() const {
  Scanner ahead = *this;
  ahead.advance();
  return ahead.token_;
}

bool Scanner::accept(std::string_view wanted) {
  if (token_ != wanted) return false;
  advance();
  return true;
}

void Scanner::expect(std::string_view wanted) {
  if (!accept(wanted)) fail_expecting(std::format("'{}'", wanted));
}

void Scanner::fail_expecting(std::string_view wanted) const {
  reject("{}: expected {}, and found {}", to_string(position()), wanted,
         done() ? "the end of the file" : "'" + printable(token_, 40) + "'");
}

std::string_view Scanner::next_number() {
  const char* begin = token_.data();
  accept("-");
  const std::string_view digits = next();
  const bool ends_before_exponent =
      (digits.ends_with('e') || digits.ends_with('E')) && !digits.starts_with("0x");
  if (ends_before_exponent && (accept("-") || accept("+"))) next();
  return since(begin);
}

std::string_view Scanner::next_nested_group() { return skip_group(max_nesting - depth_); }

std::string_view Scanner::skip_group(std::size_t max_depth) {
  const TextPosition start = position();
  const char* begin = token_.data();
  std::ptrdiff_t depth = 0;
  do {
    if (done()) reject("{}: the text is truncated, or a bracket is not closed", to_string(start));
    depth += is_one_of(token_, "([{<") ? 1 : is_one_of(token_, ")]}>") ? -1 : 0;
    if (std::cmp_greater(depth, max_depth)) fail_too_deep(position());
    advance();
  } while (depth > 0);
  return since(begin);
}

void Scanner::move_to(const Scanner& other) {
  const std::size_t depth = depth_;
  *this = other;
  depth_ = depth;
}

TextPosition Scanner::position() const {
  return {line_, static_cast<std::size_t>(token_.data() - text_.data()) - line_start_ + 1};
}

}  // namespace pjrun::text
