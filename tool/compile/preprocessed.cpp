#include "compile/preprocessed.h"

#include <charconv>
#include <set>

#include "support/text.h"

namespace cubinet {
namespace {

bool is_octal(char c) { return c >= '0' && c <= '7'; }

// Not `<built-in>`, nor the working folder that `-g` adds.
bool names_a_file(const LineMarker& marker) {
  return !marker.quoted_file.starts_with("\"<") && !marker.quoted_file.ends_with("//\"");
}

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

PreprocessedFacts examine_preprocessed(std::string_view text, std::string_view base) {
  PreprocessedFacts facts;
  std::set<std::string_view> included;
  std::set<std::string_view> opened;
  const auto examine_code = [&](std::string_view code) {
    if (!base.empty() && code.size() >= base.size() && search(code, base))
      facts.mentions_base = true;
  };

  size_t code_start = 0;
  for (size_t at = 0; (at = text.find('#', at)) != std::string_view::npos; ++at) {
    if (at > 0 && text[at - 1] != '\n') continue;
    const std::string_view line = text.substr(at, text.find('\n', at) - at);
    const auto marker = read_line_marker(line);
    if (!marker) continue;
    examine_code(text.substr(code_start, at - code_start));
    code_start = at + line.size();
    if (!names_a_file(*marker)) continue;
    if (marker->line == 1 && included.insert(marker->quoted_file).second)
      facts.includes.push_back({marker->file(), marker->is_system});
    if (marker->enters_file && opened.insert(marker->quoted_file).second)
      facts.opened.push_back(marker->file());
  }
  examine_code(text.substr(code_start));

  // These take the file's name from the line markers.
  facts.mentions_base |=
      search(text, "__builtin_FILE") || search(text, "__builtin_source_location");
  facts.embeds_files = search(text, ".incbin") || search(text, ".include \\\"");
  return facts;
}

}  // namespace cubinet
