// Breaks printable text into lines, for a narrow terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cubinet::inline util {

// At least one line. A word is never broken, so that a path can still be copied.
std::vector<std::string> wrap(std::string_view text, size_t width);

// The least width at which no line overflows.
size_t longest_word(std::string_view text);

}  // namespace cubinet::inline util
