#include "util/table.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::inline util {
namespace {

constexpr std::string_view gap = "  ";

size_t total_width(const std::vector<size_t>& widths) {
  return std::reduce(widths.begin(), widths.end()) + gap.size() * (widths.size() - 1);
}

}  // namespace

Table::Cell::Cell(std::string_view raw, Style cell_style)
    : text(printable(raw)), style(cell_style) {}

Table::Table(const std::vector<std::string>& headings, std::set<size_t> right_aligned)
    : rows_(1), right_aligned_(std::move(right_aligned)) {
  for (const std::string& heading : headings) rows_[0].emplace_back(heading, Style::strong);
}

std::string Table::render(bool colour) const {
  return render(colour, is_terminal(Stream::output) ? terminal_width(Stream::output) : SIZE_MAX);
}

std::string Table::render(bool colour, size_t width) const {
  std::vector<size_t> widths = column_widths(display_width);
  if (total_width(widths) <= width) return as_columns(widths, colour);

  const std::vector<size_t> least = column_widths(longest_word);
  if (total_width(least) > width) return as_lists(width, colour);
  while (total_width(widths) > width) {
    size_t loosest = 0;
    for (size_t i = 1; i < widths.size(); ++i)
      if (widths[i] - least[i] > widths[loosest] - least[loosest]) loosest = i;
    --widths[loosest];
  }
  return as_columns(widths, colour);
}

std::vector<size_t> Table::column_widths(size_t (*measure)(std::string_view)) const {
  std::vector<size_t> widths(rows_[0].size());
  for (const auto& row : rows_)
    for (size_t i = 0; i < row.size(); ++i)
      widths.at(i) = std::max(widths.at(i), measure(row[i].text));
  return widths;
}

std::string Table::as_columns(const std::vector<size_t>& widths, bool colour) const {
  std::string text;
  for (const auto& row : rows_) {
    std::vector<std::vector<std::string>> cells;
    size_t height = 1;
    for (size_t i = 0; i < row.size(); ++i)
      height = std::max(height, cells.emplace_back(wrap(row[i].text, widths[i])).size());
    for (size_t y = 0; y < height; ++y) {
      std::string line;
      for (size_t i = 0; i < row.size(); ++i) {
        const std::string part = y < cells[i].size() ? cells[i][y] : "";
        const std::string padding(widths[i] - display_width(part), ' ');
        const std::string painted = paint(part, row[i].style, colour && !part.empty());
        line.append(right_aligned_.contains(i) ? padding + painted : painted + padding).append(gap);
      }
      text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
  }
  return text;
}

std::string Table::as_lists(size_t width, bool colour) const {
  std::string text;
  for (const auto& row : std::span(rows_).subspan(1)) {
    for (size_t i = 0; i < row.size(); ++i) {
      if (row[i].text.empty()) continue;
      const std::string& heading = rows_[0][i].text;
      std::string_view indent = i == 0 ? "" : "  ";
      const std::string entry = heading.empty() ? row[i].text : heading + ": " + row[i].text;
      for (const std::string& line : wrap(entry, std::max<size_t>(width, 5) - 4)) {
        text.append(indent) += paint(line, i == 0 ? Style::strong : row[i].style, colour) + '\n';
        indent = "    ";
      }
    }
  }
  return text;
}

}  // namespace cubinet::inline util
