#include "audit/report/abridged.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

// GitHub drops a step summary of more than 1 MiB, and a step may add text of its own.
constexpr size_t largest = 1'000'000;

// Entities, unlike backslashes, mean the same in tables, in HTML and to GitHub's linker of names.
std::string markdown_text(const std::string& printable_text) {
  constexpr std::string_view special = "\\`*_[]<>|&~#@$!:";
  const std::string shown = " " + printable_text + " ";
  std::string text;
  for (size_t at = 1; at + 1 < shown.size(); ++at) {
    const char c = shown[at];
    const bool harmless =
        !contains(special, {&c, 1}) ||
        (c == '_' && is_alphanumeric(shown[at - 1]) && is_alphanumeric(shown[at + 1])) ||
        (c == ':' && shown[at + 1] == ' ');
    text += harmless ? std::string(1, c) : fmt::format("&#{};", int{c});
  }
  return text;
}

std::string as_markdown(const Grid& grid) {
  if (grid.rows.empty()) return grid.title + '\n';
  std::string text;
  for (const std::string& heading : grid.headings)
    text += fmt::format("| {} ", markdown_text(printable(heading)));
  text += "|\n";
  for (size_t i = 0; i < grid.headings.size(); ++i) text += "|---";
  text += "|\n";
  for (const Grid::Row& row : grid.rows) {
    for (const Table::Cell& cell : row.cells)
      text += fmt::format("| {0}{1}{0} ", cell.style == Style::bad ? "**" : "",
                          markdown_text(cell.text));
    text += "|\n";
  }
  return text;
}

// Indented code has no closing mark for a name to imitate.
std::string as_code(const std::string& printable_text) {
  std::string text;
  for (const std::string_view line : lines(printable_text)) text += fmt::format("    {}\n", line);
  return text + '\n';
}

std::string within(const Report& report, const Limits& limits) {
  const Abridged abridged = abridge(report, limits);
  std::string text = fmt::format("## {}\n\n**{}**\n\n", report.title,
                                 markdown_text(printable(abridged.conclusion)));
  for (const Grid& grid : abridged.grids) text += as_markdown(grid) + '\n';
  for (const Diagnostic& finding : abridged.findings) text += as_code(render(finding));
  if (abridged.gaps.empty()) return text;
  std::string gaps;
  for (const std::string& gap : abridged.gaps) gaps += printable(gap) + '\n';
  return text + markdown_text(std::string(gaps_heading)) + "\n\n" + as_code(gaps);
}

}  // namespace

std::string to_markdown(const Report& report) {
  std::string text = within(report, report.length == Length::complete ? Limits() : brief_limits);
  if (text.size() <= largest) return text;

  Report shorter = report;
  for (Diagnostic& finding : shorter.digest) finding.output.clear();
  shorter.conclusion += " This is cut to fit a step summary; `--html` has everything.";
  text = within(shorter, brief_limits);
  if (text.size() > largest) text.resize(text.rfind('\n', largest - 1) + 1);
  return text;
}

}  // namespace cubinet::audit
