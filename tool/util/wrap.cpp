#include "util/wrap.h"

#include <algorithm>

#include "util/text.h"

namespace cubinet::inline util {

std::vector<std::string> wrap(std::string_view text, size_t width) {
  if (display_width(text) <= width) return {std::string(text)};
  std::vector<std::string> wrapped(1);
  for (const std::string_view word : split(text, " ")) {
    if (wrapped.back().empty())
      wrapped.back() = word;
    else if (display_width(wrapped.back()) + 1 + display_width(word) <= width)
      wrapped.back().append(" ").append(word);
    else
      wrapped.emplace_back(word);
  }
  return wrapped;
}

size_t longest_word(std::string_view text) {
  size_t longest = 0;
  for (const std::string_view word : split(text, " "))
    longest = std::max(longest, display_width(word));
  return longest;
}

}  // namespace cubinet::inline util
