#include "util/cpp_tokens.h"

#include "util/text.h"

namespace cubinet::inline util {
bool CppLexer::skip_splice() {
  const size_t newline = peek(1) == '\r' ? 2 : 1;
  if (peek() != '\\' || peek(newline) != '\n') return false;
  at_ += newline + 1;
  return true;
}

TokenKind CppLexer::scan_other(bool may_be_header) {
  const char c = peek();
  const char after = peek(1);
  if (is_digit(c) || (c == '.' && is_digit(after))) return scan_number();
  if (c == '"' || c == '\'') return scan_quoted(c);
  if (c == '<' && may_be_header) return scan_quoted('>');
  if (c == '/' && after == '*') return scan_past("*/", TokenKind::comment, at_ + 2);
  if (c == '/' && after == '/') {
    while (at_ < text_.size() && peek() != '\n') at_ += skip_splice() ? 0 : 1;
    return TokenKind::comment;
  }
  if (c == '\\' && (after == 'u' || after == 'U')) return scan_after_word(at_);
  const bool is_pair = c == '-' ? after == '>' : (c == ':' || c == '#') && after == c;
  at_ += is_pair ? 2 : 1;
  return TokenKind::mark;
}

TokenKind CppLexer::scan_after_word(size_t start) {
  // As in `caf\u00e9`.
  while (peek() == '\\' && (peek(1) == 'u' || peek(1) == 'U')) skip_word();
  if (peek() != '"' && peek() != '\'') return TokenKind::word;
  const std::string_view prefix = text_.substr(start, at_ - start);
  if (is_one_of(prefix, {"u8", "u", "U", "L"})) return scan_quoted(peek());
  const bool is_raw = peek() == '"' && is_one_of(prefix, {"R", "u8R", "uR", "UR", "LR"});
  return is_raw ? scan_raw_string() : TokenKind::word;
}

// The quote in `1'000` opens no literal.
TokenKind CppLexer::scan_number() {
  for (char previous = 0, c = peek();; previous = c, ++at_, c = peek()) {
    const bool is_sign = (c == '+' || c == '-') && contains("eEpP", {&previous, 1});
    const bool is_separator = c == '\'' && is_identifier_character(peek(1));
    if (!is_identifier_character(c) && c != '.' && !is_sign && !is_separator)
      return TokenKind::number;
  }
}

// As in GCC, one that is not closed ends with its line.
TokenKind CppLexer::scan_quoted(char closer) {
  ++at_;
  for (bool is_escaped = false; at_ < text_.size() && peek() != '\n';) {
    if (skip_splice()) continue;
    const char c = text_[at_++];
    if (c == closer && !is_escaped) return TokenKind::literal;
    is_escaped = c == '\\' && !is_escaped;
  }
  return TokenKind::unclosed;
}

TokenKind CppLexer::scan_raw_string() {
  const size_t open = text_.find_first_of("(\n", at_);
  if (open != std::string_view::npos && text_[open] == '(')
    return scan_past(')' + std::string(text_.substr(at_ + 1, open - at_ - 1)) + '"',
                     TokenKind::literal, open);
  at_ = text_.size();
  return TokenKind::unclosed;
}

TokenKind CppLexer::scan_past(std::string_view closer, TokenKind kind, size_t from) {
  const size_t close = text_.find(closer, from);
  at_ = close == std::string_view::npos ? text_.size() : close + closer.size();
  return close == std::string_view::npos ? TokenKind::unclosed : kind;
}

}  // namespace cubinet::inline util
