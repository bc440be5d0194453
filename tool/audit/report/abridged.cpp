#include "audit/report/abridged.h"

#include <algorithm>
#include <numeric>

#include "util/text.h"

namespace cubinet::audit {
namespace {

Grid with_heaviest_rows(Grid grid, size_t most) {
  if (grid.rows.size() <= most) return grid;
  std::vector<size_t> order(grid.rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return grid.rows[i].weight; });
  order.resize(most);
  std::ranges::sort(order);

  Grid::Row rest{{fmt::format("({} more; see --all)", grid.rows.size() - most)}};
  rest.cells.resize(grid.headings.size(), "");
  std::vector<Grid::Row> rows;
  rows.reserve(most + 1);
  for (const size_t i : order) rows.push_back(std::move(grid.rows[i]));
  rows.push_back(std::move(rest));
  grid.rows = std::move(rows);
  return grid;
}

size_t column_width(const Grid& grid, size_t column) {
  size_t width = display_width(printable(grid.headings[column]));
  for (const Grid::Row& row : grid.rows)
    width = std::max(width, display_width(row.cells[column].text));
  return width;
}

// Each part repeats the first column.
void fold(const Grid& grid, size_t width, std::vector<Grid>& parts) {
  constexpr size_t side_by_side = 8;
  size_t used = SIZE_MAX;
  for (size_t column = 1; column < grid.headings.size(); ++column) {
    const size_t more = 2 + column_width(grid, column);
    const bool is_full =
        column == 1 ||
        (width == SIZE_MAX ? parts.back().headings.size() > side_by_side : used + more > width);
    if (is_full) {
      parts.push_back({.headings = {grid.headings[0]}});
      for (const Grid::Row& row : grid.rows) parts.back().rows.push_back({{row.cells[0]}});
      used = column_width(grid, 0);
    }
    used += more;
    parts.back().headings.push_back(grid.headings[column]);
    for (size_t row = 0; row < grid.rows.size(); ++row)
      parts.back().rows[row].cells.push_back(grid.rows[row].cells[column]);
  }
}

}  // namespace

Table::Cell cell_of(Verdict verdict, std::string_view mark) {
  const Style troubled = verdict <= Verdict::unknown ? Style::doubtful : Style::bad;
  return {fmt::format("{}{}", verdict, mark), verdict == Verdict::native ? Style::good : troubled};
}

Abridged abridge(const Report& report, const Limits& limits) {
  Abridged result{.gaps = report.gaps};
  for (const Grid& grid : report.grids) {
    if (grid.has_pool_columns)
      fold(with_heaviest_rows(grid, limits.rows), limits.width, result.grids);
    else
      result.grids.push_back(grid);
  }

  size_t in_full = 0;
  size_t not_shown = 0;
  for (const Diagnostic& finding : report.digest) {
    // Remarks about the whole check stay.
    const bool is_error = finding.severity == Severity::error;
    if ((finding.location.empty() && !is_error) || in_full++ < limits.findings)
      result.findings.push_back(finding);
    else if (is_error)
      result.findings.push_back({.code = finding.code, .problem = finding.problem});
    else
      ++not_shown;
  }
  if (result.gaps.size() > limits.gaps) {
    result.gaps.resize(limits.gaps);
    result.gaps.push_back(fmt::format("({} more; see --all)", report.gaps.size() - limits.gaps));
  }
  if (not_shown != 0)
    result.conclusion = fmt::format("{} not shown; see --all. ", count_of(not_shown, "finding"));
  result.conclusion += report.conclusion;
  return result;
}

}  // namespace cubinet::audit
