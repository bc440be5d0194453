#include "nvcc/preprocessed.h"

#include <set>

#include "support/line_marker.h"
#include "support/text.h"

namespace cubinet {
namespace {

// Not `<built-in>`, nor the working folder that `-g` adds.
bool names_a_file(const LineMarker& marker) {
  return !marker.quoted_file.starts_with("\"<") && !marker.quoted_file.ends_with("//\"");
}

}  // namespace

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
