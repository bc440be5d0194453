// Where C++ tokens end, for the readers of written and of preprocessed sources.
#pragma once

#include <string_view>

namespace cubinet::inline util {

// If the quote at that offset opens a raw string, where that ends, or npos if it does not end.
// If not, the offset itself.
size_t end_of_raw_string(std::string_view text, size_t quote);

bool is_identifier_character(char c);

}  // namespace cubinet::inline util
