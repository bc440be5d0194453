#include "diagnose/logs/code_pages.h"

#include <algorithm>
#include <cctype>

#include "util/text.h"

namespace cubinet::diagnose {
namespace {

constexpr std::string_view page_text =
#include "diagnostics.inc"
    ;

// A cell as a clause for a terminal: `See [a](b.md)` becomes `see docs/b.md`.
std::string plain(std::string_view cell) {
  std::string text = replace_all(trim(cell), "\\|", "|");
  for (size_t middle = 0; (middle = text.find("](")) != std::string::npos;) {
    const size_t open = text.rfind('[', middle);
    const size_t close = text.find(')', middle);
    if (open == std::string::npos || close == std::string::npos) break;
    text.replace(open, close + 1 - open, "docs/" + text.substr(middle + 2, close - middle - 2));
  }
  const std::string_view word = std::string_view(text).substr(0, text.find(' '));
  if (!word.empty() && lowercase(word.substr(1)) == word.substr(1))
    text[0] = static_cast<char>(std::tolower(static_cast<unsigned char>(text[0])));
  return text;
}

std::vector<CodePage> read_pages() {
  constexpr std::string_view start = "| CB";
  constexpr std::string_view bar = " | ";
  std::vector<CodePage> pages;
  for (const std::string_view row : lines(page_text)) {
    if (!row.starts_with(start)) continue;
    const std::string_view cells = text_after(row.substr(0, row.rfind('|')), bar);
    pages.push_back({static_cast<Code>(number_at_start(row.substr(start.size())).value_or(0)),
                     plain(cells.substr(0, cells.find(bar))), plain(text_after(cells, bar))});
  }
  return pages;
}

}  // namespace

const std::vector<CodePage>& code_pages() {
  static const std::vector<CodePage> pages = read_pages();
  return pages;
}

const CodePage* find_page(Code code) {
  const auto found = std::ranges::find(code_pages(), code, &CodePage::code);
  return found == code_pages().end() ? nullptr : &*found;
}

Diagnostic from_page(Code code) {
  const CodePage* page = find_page(code);
  if (!page) return {.code = code};
  return {.code = code, .problem = page->meaning, .helps = {page->fix}};
}

std::optional<Diagnostic> cause_of_code(std::string_view digits) {
  const auto code = static_cast<Code>(whole_number(digits).value_or(0));
  return find_page(code) ? std::optional(from_page(code)) : std::nullopt;
}

}  // namespace cubinet::diagnose
