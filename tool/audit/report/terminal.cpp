// A report as text. That of an environment is cut down step by step until it fits one screen.

#include <algorithm>
#include <utility>

#include "audit/report/abridged.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

constexpr size_t screen_lines = 60;
constexpr size_t screen_columns = 120;

std::string as_text(const Grid& grid, bool colour) {
  if (grid.rows.empty()) return grid.title + '\n';
  Table table(grid.headings, grid.right_aligned);
  for (const Grid::Row& row : grid.rows) table.add(row.cells);
  return table.render(colour);
}

// The end of a path or a name says the most.
std::string without_start(std::string_view word, size_t width) {
  if (display_width(word) <= width) return std::string(word);
  while (display_width(word) > width - 3 || (word[0] & 0xc0) == 0x80) word.remove_prefix(1);
  return "..." + std::string(word);
}

// Colour codes only ever make a line break early.
std::string wrapped(std::string_view text) {
  constexpr std::string_view indent = "    ";
  std::string result;
  for (const std::string_view line : lines(text)) {
    if (display_width(line) <= screen_columns) {
      (result += line) += '\n';
      continue;
    }
    std::string current(line.substr(0, line.find_first_not_of(' ')));
    for (const std::string_view whole : split(line, " ")) {
      const std::string word = without_start(whole, screen_columns - 8);
      if (display_width(current) + 1 + display_width(word) > screen_columns)
        result += std::exchange(current, indent) + '\n';
      current += (trim(current).empty() ? "" : " ") + word;
    }
    result += current + '\n';
  }
  return result;
}

bool is_one_line(const Diagnostic& finding) {
  return finding.severity == Severity::error && finding.location.empty() && finding.notes.empty() &&
         finding.helps.empty();
}

std::string within(const Report& report, const Limits& limits, bool colour) {
  const Abridged abridged = abridge(report, limits);
  const auto fitted = [&](const std::string& text) {
    return limits.width == SIZE_MAX ? text : wrapped(text);
  };
  std::string text;
  for (const Grid& grid : abridged.grids) text += as_text(grid, colour) + '\n';
  for (const Diagnostic& finding : abridged.findings) {
    if (is_fatal(finding.code)) continue;
    text += fitted(render(finding, colour));
    const bool is_last = &finding == &abridged.findings.back();
    if (is_last || !is_one_line(finding) || !is_one_line((&finding)[1])) text += '\n';
  }
  if (!abridged.gaps.empty()) {
    (text += gaps_heading) += '\n';
    for (const std::string& gap : abridged.gaps) text += fitted("  " + printable(gap) + '\n');
    text += '\n';
  }
  const Style style = report.status == Exit::fine ? Style::good : Style::bad;
  return text + fitted(paint(printable(abridged.conclusion), style, colour) + '\n');
}

}  // namespace

std::string to_terminal(const Report& report, bool colour) {
  if (report.length == Length::complete) return within(report, {}, colour);
  if (!report.is_environment) return within(report, brief_limits, colour);
  constexpr Limits steps[] = {{24, 8, 16, screen_columns}, {18, 6, 10, screen_columns},
                              {14, 4, 8, screen_columns},  {12, 3, 6, screen_columns},
                              {10, 2, 4, screen_columns},  {8, 1, 2, screen_columns}};
  std::string text;
  for (const Limits& limits : steps) {
    text = within(report, limits, colour);
    if (std::cmp_less_equal(std::ranges::count(text, '\n'), screen_lines)) break;
  }
  return text;
}

}  // namespace cubinet::audit
