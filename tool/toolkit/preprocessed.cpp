#include "toolkit/preprocessed.h"

#include <algorithm>
#include <set>

#include "util/cpp_tokens.h"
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

// The text of the string literals, end to end, as the compiler may join them.
std::string strings_in(std::string_view text, bool& reads_the_clock) {
  std::string strings;
  for (size_t at = 0, quote = 0; (quote = text.find('"', at)) != std::string_view::npos;) {
    // Few lines have a quote, and only those need a lexer.
    const size_t line = at + (text.substr(at, quote - at).rfind('\n') + 1);
    if ((line > at || at == 0) && text.substr(line).starts_with("# ")) {
      at = text.find('\n', quote);
      continue;
    }
    CppLexer lexer(text, line);
    while (lexer.offset() <= quote) lexer.next();
    at = lexer.offset();
    // A macro may have put one string inside another.
    for (size_t i = quote; i < at; ++i)
      reads_the_clock |= text[i] == '"' && starts_with_clock(text.substr(i + 1));
    if (at > quote + 1) strings += text.substr(quote + 1, at - quote - 2);
  }
  return strings;
}

// `.incbin` or `.include "file"`, in any case.
bool has_assembly_that_reads(std::string_view strings) {
  const std::string packed = replace_all(replace_all(lowercase(strings), " ", ""), "\\t", "");
  return search(packed, ".incbin") || search(packed, ".include\\") || search(packed, ".include\"");
}

}  // namespace

PreprocessedFacts examine_preprocessed(std::string_view text, std::string_view base) {
  PreprocessedFacts facts;
  std::set<std::string_view> included;
  std::set<std::string_view> opened;
  std::set<std::string_view> named;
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
    if (!opened.contains(marker->quoted_file) && named.insert(marker->quoted_file).second)
      facts.named.push_back(marker->file());
  }
  examine_code(text.substr(code_start));

  facts.takes_file_names =
      search(text, "__builtin_FILE") || search(text, "__builtin_source_location");
  facts.mentions_base |= facts.takes_file_names;
  facts.strings = strings_in(text, facts.reads_the_clock);
  facts.embeds_files = has_assembly_that_reads(facts.strings);
  return facts;
}

}  // namespace cubinet::toolkit
