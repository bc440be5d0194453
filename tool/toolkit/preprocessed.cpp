#include "toolkit/preprocessed.h"

#include <algorithm>
#include <set>

#include "util/line_marker.h"
#include "util/text.h"

namespace cubinet::toolkit {
namespace {

// Not `<built-in>`, nor the working folder that `-g` adds.
bool names_a_file(const LineMarker& marker) {
  return !marker.quoted_file.starts_with("\"<") && !marker.quoted_file.ends_with("//\"");
}

// In a shape, `9` is a digit, `_` a digit or a blank, and `A` a letter.
bool starts_with_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text.substr(0, shape.size()), shape, [](char c, char wanted) {
    if (wanted == 'A') return is_word_character(c) && !is_digit(c);
    if (wanted == '_') return is_digit(c) || c == ' ';
    return wanted == '9' ? is_digit(c) : c == wanted;
  });
}

// The macros' names can be pasted together, so it is their values that are looked for.
bool starts_with_clock(std::string_view text) {
  return starts_with_shape(text, "99:99:99") || starts_with_shape(text, "AAA _9 9999") ||
         starts_with_shape(text, "AAA AAA _9 99:99:99");
}

// Adds the text of the code's string literals, end to end, as the compiler may join them.
void add_strings(std::string_view code, std::string& strings, PreprocessedFacts& facts) {
  bool is_open = false;
  for (size_t at = 0, last = 0; (at = code.find('"', at)) != std::string_view::npos; last = ++at) {
    const std::string_view between = code.substr(last, at - last);
    is_open = is_open && !contains(between, "\n");
    if (is_open) strings += between;
    if (!between.ends_with('\\')) is_open = !is_open;
    facts.reads_the_clock = facts.reads_the_clock || starts_with_clock(code.substr(at + 1));
  }
}

// `.incbin` or `.include "file"`, in any case.
bool has_assembly_that_reads(std::string_view text, std::string_view strings) {
  const std::string packed = replace_all(replace_all(lowercase(strings), " ", ""), "\\t", "");
  return search(packed, ".incbin") || search(packed, ".include\\") || search(text, ".incbin") ||
         search(text, ".include \"");
}

}  // namespace

PreprocessedFacts examine_preprocessed(std::string_view text, std::string_view base) {
  PreprocessedFacts facts;
  std::set<std::string_view> included;
  std::set<std::string_view> opened;
  std::set<std::string_view> named;
  std::string strings;
  const auto examine_code = [&](std::string_view code) {
    add_strings(code, strings, facts);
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
    if (!opened.contains(marker->quoted_file) && named.insert(marker->quoted_file).second)
      facts.named.push_back(marker->file());
  }
  examine_code(text.substr(code_start));

  // These take the file's name from the line markers.
  facts.mentions_base |=
      search(text, "__builtin_FILE") || search(text, "__builtin_source_location");
  facts.embeds_files = has_assembly_that_reads(text, strings);
  return facts;
}

}  // namespace cubinet::toolkit
