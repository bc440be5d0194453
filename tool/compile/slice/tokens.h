// Splits preprocessed C++ into tokens, quickly: a source is a megabyte or five, for each target.
//
// Punctuation is one character to a token, so that `>>` can close two templates. Only
// `::` and `->` are kept whole. A word such as `and` is punctuation too.
#pragma once

#include <cstdint>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "compile/slice/words.h"

namespace cubinet::compile {

// The source has something that the slicer does not know. what() says what.
class CannotSlice : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A line marker: where the text after it comes from.
struct Origin {
  uint32_t offset = 0;  // of the marker's line
  uint32_t end = 0;     // of the line after it
  uint32_t line = 0;
  std::string_view quoted_file;
  bool is_system = false;
};

struct Token {
  uint32_t offset = 0;
  uint32_t length = 0;
  Symbol symbol = 0;
};

// A run of tokens.
struct Span {
  uint32_t begin = 0;
  uint32_t end = 0;
};

struct TokenizedSource {
  std::string_view text;
  std::vector<Token> tokens;  // ends with a few of word::end, so that looking ahead is safe
  std::vector<Origin> origins;
  std::vector<std::string_view> names;  // by symbol

  std::string_view spelling(size_t token) const {
    return text.substr(tokens[token].offset, tokens[token].length);
  }
  Symbol operator[](size_t token) const { return tokens[token].symbol; }
  bool touches_next(size_t token) const {
    return tokens[token].offset + tokens[token].length == tokens[token + 1].offset;
  }
  size_t count(Span span, Symbol symbol) const;
  const Origin& origin_of(size_t token) const;
  // `k.cu:12`
  std::string place_of(size_t token) const;
  // The symbol of a name that the source holds, or word::end.
  Symbol find(std::string_view name) const;

  std::vector<Symbol> table;       // open addressing over `names`
  std::set<std::string> suffixes;  // holds the names that are not in the text
};

// Whether the token is a pragma whose effect outlasts the declaration that it is in.
bool is_stateful_pragma(const TokenizedSource& source, size_t token);
bool pragma_starts_with(const TokenizedSource& source, size_t token,
                        std::initializer_list<std::string_view> prefixes);

// Throws CannotSlice.
TokenizedSource tokenize(std::string_view text);

}  // namespace cubinet::compile
