#include "util/cpp_tokens.h"

#include "util/text.h"

namespace cubinet::inline util {

bool is_identifier_character(char c) {
  return is_word_character(c) || c == '$' || static_cast<unsigned char>(c) >= 0x80;
}

size_t end_of_raw_string(std::string_view text, size_t quote) {
  size_t start = quote;
  while (start > 0 && is_identifier_character(text[start - 1])) --start;
  if (!is_one_of(text.substr(start, quote - start), {"R", "u8R", "uR", "UR", "LR"})) return quote;
  const size_t open = text.find_first_of("(\n", quote);
  if (open == std::string_view::npos || text[open] != '(') return std::string_view::npos;
  const std::string closer = ')' + std::string(text.substr(quote + 1, open - quote - 1)) + '"';
  const size_t close = text.find(closer, open);
  return close == std::string_view::npos ? std::string_view::npos : close + closer.size();
}

}  // namespace cubinet::inline util
