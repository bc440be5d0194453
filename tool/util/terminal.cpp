#include "util/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "util/files.h"
#include "util/process.h"
#include "util/text.h"

namespace cubinet::inline util {
namespace {

std::mutex error_mutex;
bool progress_is_showing = false;

bool is_interactive(Stream stream) {
  return is_terminal(stream) && environment_variable("TERM") != "dumb";
}

void replace_progress(std::string_view text, bool is_progress) {
  const std::scoped_lock lock(error_mutex);
  std::string bytes = progress_is_showing ? "\r\033[K" : "";
  bytes += text;
  // There is nowhere to report a failure to write a diagnostic.
  write_all(STDERR_FILENO, bytes);
  progress_is_showing = is_progress;
}

}  // namespace

bool is_terminal(Stream stream) { return isatty(static_cast<int>(stream)) == 1; }

bool wants_colour(Stream stream) {
  return is_interactive(stream) && environment_variable("NO_COLOR").value_or("").empty();
}

size_t terminal_width(Stream stream) {
  winsize size{};
  const bool known = ioctl(static_cast<int>(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return known ? size.ws_col : 100;
}

void print(std::string_view text) {
  print_error("");
  if (!write_all(STDOUT_FILENO, text)) throw_write_error("standard output", errno);
}

void print_error(std::string_view text) { replace_progress(text, false); }

std::string paint(std::string_view text, Style style, bool colour) {
  constexpr std::string_view codes[] = {"", "1", "32", "1;33", "1;31"};
  if (!colour || style == Style::plain) return std::string(text);
  return fmt::format("\033[{}m{}\033[0m", codes[static_cast<size_t>(style)], text);
}

Progress::Progress() : enabled_(is_interactive(Stream::error)) {}

Progress::~Progress() {
  if (enabled_) print_error("");
}

void Progress::show(std::string_view line) const {
  if (!enabled_) return;
  // A line that wraps cannot be erased.
  std::string text = printable(line);
  const size_t room = terminal_width(Stream::error) - 1;
  while (display_width(text) > room) text.pop_back();
  replace_progress(text, true);
}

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
