// Splits C++ into preprocessing tokens, for every reader of written or preprocessed source.
//
// Any bytes are accepted, and each reader refuses what it cannot be sure of. A backslash joins
// lines between tokens and inside comments and literals, but not inside any other token. Digraphs
// and trigraphs are not known.
#pragma once

#include <array>
#include <string_view>

namespace cubinet::inline util {

inline bool is_identifier_character(char c) {
  static constexpr std::array<bool, 256> table = [] {
    std::array<bool, 256> each{};
    for (size_t i = 0; i < each.size(); ++i)
      each[i] = (i >= 'a' && i <= 'z') || (i >= 'A' && i <= 'Z') || (i >= '0' && i <= '9') ||
                i == '_' || i == '$' || i >= 0x80;
    return each;
  }();
  return table[static_cast<unsigned char>(c)];
}

enum class TokenKind {
  end,
  newline,
  comment,
  word,
  number,    // with its suffix
  literal,   // with its prefix; a suffix is the next token
  mark,      // `::`, `->`, `##`, or else one character, so that `>>` can close two templates
  unclosed,  // a quote with the rest of its line, or a raw string or comment with all the rest
};

struct CppToken {
  TokenKind kind = TokenKind::end;
  std::string_view text;

  bool ends_line() const { return kind == TokenKind::newline || kind == TokenKind::end; }
};

class CppLexer {
 public:
  explicit CppLexer(std::string_view text, size_t offset = 0) : text_(text), at_(offset) {}

  // Where a header's name may stand, `<a/b.h>` is a literal.
  // The common tokens are read inline, since a source is a megabyte or five, for each target.
  [[gnu::always_inline]] CppToken next(bool may_be_header = false) {
    char c = peek();
    for (;; c = peek()) {
      if (c == ' ' || c == '\t' || (c >= '\v' && c <= '\r'))
        ++at_;
      else if (c != '\\' || !skip_splice())
        break;
    }
    const size_t start = at_;
    TokenKind kind = TokenKind::end;
    if (is_identifier_character(c) && (c < '0' || c > '9')) {
      skip_word();
      c = peek();
      kind = c == '"' || c == '\'' || c == '\\' ? scan_after_word(start) : TokenKind::word;
    } else if (c == '\n' || c == '(' || c == ')' || c == ',' || c == ';' || c == '{' || c == '}' ||
               c == '=' || c == '*' || c == '&' || c == '>') {
      ++at_;
      kind = c == '\n' ? TokenKind::newline : TokenKind::mark;
    } else if (at_ < text_.size()) {
      kind = scan_other(may_be_header);
    }
    return {kind, {text_.data() + start, at_ - start}};
  }

  // Just after the last token.
  size_t offset() const { return at_; }
  char peek(size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }

 private:
  void skip_word() {
    size_t end = at_ + 1;
    while (end < text_.size() && is_identifier_character(text_[end])) ++end;
    at_ = end;
  }
  bool skip_splice();
  TokenKind scan_other(bool may_be_header);
  TokenKind scan_after_word(size_t start);
  TokenKind scan_number();
  TokenKind scan_quoted(char closer);
  TokenKind scan_raw_string();
  TokenKind scan_past(std::string_view closer, TokenKind kind, size_t from);

  std::string_view text_;
  size_t at_;
};

}  // namespace cubinet::inline util
