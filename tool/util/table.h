// Columns of text for people.
//
// A pipe or a file always gets one line to a row. In a terminal that is too narrow for that,
// cells wrap; if even their words do not fit, each row becomes a list of headings and values.
#pragma once

#include <set>

#include "util/terminal.h"

namespace cubinet::inline util {

class Table {
 public:
  struct Cell {
    Cell(std::string_view raw, Style cell_style = Style::plain);
    Cell(const std::string& raw) : Cell(std::string_view(raw)) {}
    Cell(const char* raw) : Cell(std::string_view(raw)) {}

    std::string text;  // already printable
    Style style;
  };

  explicit Table(const std::vector<std::string>& headings, std::set<size_t> right_aligned = {});
  void add(std::vector<Cell> row) { rows_.push_back(std::move(row)); }
  // For standard output.
  std::string render(bool colour = wants_colour(Stream::output)) const;
  std::string render(bool colour, size_t width) const;

 private:
  std::vector<size_t> column_widths(size_t (*measure)(std::string_view)) const;
  std::string as_columns(const std::vector<size_t>& widths, bool colour) const;
  std::string as_lists(size_t width, bool colour) const;

  std::vector<std::vector<Cell>> rows_;
  std::set<size_t> right_aligned_;  // columns
};

}  // namespace cubinet::inline util
