#include "cache/header_names.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace cubinet {
namespace {

constexpr size_t npos = std::string_view::npos;

bool reads_the_clock(std::string_view text) {
  return std::ranges::any_of(std::array{"__DATE__", "__TIME__", "__TIMESTAMP__"},
                             [&](const char* macro) { return search(text, macro); });
}

std::string_view logical_line(std::string_view text) {
  size_t end = text.find('\n');
  while (end != npos &&
         (text.substr(0, end).ends_with('\\') || text.substr(0, end).ends_with("\\\r")))
    end = text.find('\n', end + 1);
  return text.substr(0, end);
}

std::string_view skip_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n\\"), text.size()));
}

// Returns false unless the text starts with `<name>` or `"name"`.
bool add_name(std::string_view text, Names& headers) {
  text = skip_blanks(text);
  if (!text.starts_with('<') && !text.starts_with('"')) return false;
  const std::string_view name = text.substr(1, text.find_first_of(">\"", 1) - 1);
  if (name.find_first_of("\\\n") == npos) headers.emplace(name);
  return true;
}

// Any parenthesis counts, since `__has_include` is often wrapped in a macro.
bool add_tested_names(std::string_view line, Names& headers) {
  bool knowable = true;
  for (size_t open = 0; (open = line.find('(', open)) != npos; ++open) {
    const std::string_view macro = trim(line.substr(0, open));
    if (!add_name(line.substr(open + 1), headers) &&
        (macro.ends_with("__has_include") || macro.ends_with("__has_include_next")))
      knowable = false;
  }
  return knowable;
}

// `#define CONFIG <config.h>`, but not every string.
void add_defined_name(std::string_view definition, Names& headers) {
  const std::string_view body =
      skip_blanks(definition.substr(std::min(definition.find_first_of(" \t"), definition.size())));
  if (body.starts_with('<') || contains(body, ".h") || contains(body, ".cuh"))
    add_name(body, headers);
}

}  // namespace

bool add_header_names(std::string_view text, Names& headers) {
  bool knowable = !reads_the_clock(text);
  for (size_t at = 0; (at = text.find('#', at)) != npos; ++at) {
    const std::string_view line = skip_blanks(logical_line(text.substr(at + 1)));
    const std::string_view directive =
        line.substr(0, line.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
    const std::string_view rest = skip_blanks(line.substr(directive.size()));
    if (directive == "include" || directive == "include_next" || directive == "import") {
      add_name(rest, headers);
    } else if (directive == "if" || directive == "elif") {
      knowable = add_tested_names(rest, headers) && knowable;
    } else if (directive == "define") {
      add_tested_names(rest, headers);
      add_defined_name(rest, headers);
    } else if (directive == "embed") {
      knowable = false;
    }
  }
  return knowable;
}

bool has_unknowable_macro(std::string_view argument) {
  return reads_the_clock(argument) || contains(argument, "__has_include");
}

}  // namespace cubinet
