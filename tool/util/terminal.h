// Output for people: colour, wrapped lines and a progress line.
// Results go to standard output; progress and diagnostics to standard error.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "util/non_copyable.h"

namespace cubinet::inline util {

enum class Stream { output = 1, error = 2 };

bool is_terminal(Stream stream);
// True on a terminal, unless NO_COLOR is set or TERM is `dumb`.
bool wants_colour(Stream stream);
// Columns, or 100 when the stream is not a terminal.
size_t terminal_width(Stream stream);

// Throws Error if the result cannot be written, as on a full disk.
void print(std::string_view text);
// Safe from any thread; clears the progress line first.
void print_error(std::string_view text);

enum class Style { plain, strong, good, doubtful, bad };
std::string paint(std::string_view text, Style style, bool colour);

// One self-erasing line on a terminal, and nothing elsewhere.
class Progress : NonCopyable {
 public:
  Progress();
  ~Progress();

  // Safe from any thread.
  void show(std::string_view line) const;

 private:
  bool enabled_;
};

// Breaks printable text into at least one line. A word is never broken, so that a path can still
// be copied.
std::vector<std::string> wrap(std::string_view text, size_t width);
// The least width at which no line overflows.
size_t longest_word(std::string_view text);

}  // namespace cubinet::inline util
