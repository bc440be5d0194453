#include "util/line_marker.h"

#include <charconv>

#include "util/text.h"

namespace cubinet::inline util {
namespace {

bool is_octal(char c) { return c >= '0' && c <= '7'; }

}  // namespace

std::string LineMarker::file() const {
  std::string name;
  for (size_t i = 1; i + 1 < quoted_file.size(); ++i) {
    if (quoted_file[i] != '\\') {
      name += quoted_file[i];
    } else if (is_octal(quoted_file[++i])) {
      int value = 0;
      for (const size_t end = i + 3; i < end && is_octal(quoted_file[i]); ++i)
        value = value * 8 + (quoted_file[i] - '0');
      name += static_cast<char>(value);
      --i;
    } else {
      name += quoted_file[i] == 'n' ? '\n' : quoted_file[i];
    }
  }
  return name;
}

std::optional<LineMarker> read_line_marker(std::string_view line) {
  if (!line.starts_with("# ")) return std::nullopt;
  LineMarker marker;
  const auto [end, error] =
      std::from_chars(line.data() + 2, line.data() + line.size(), marker.line);
  line.remove_prefix(end - line.data());
  const size_t close = line.rfind('"');
  if (error != std::errc() || !line.starts_with(" \"") || close < 2) return std::nullopt;
  marker.quoted_file = line.substr(1, close);
  marker.enters_file = line.substr(close).starts_with("\" 1");
  marker.is_system = contains(line.substr(close), "3");
  return marker;
}

}  // namespace cubinet::inline util
