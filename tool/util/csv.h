// CSV, through libcsv.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cubinet::inline util {

// The cells of one line, without quotes or the spaces around them. Quotes may also stand inside a
// cell, as in `"rack" 3, 470.82`, where libcsv's lax mode would swallow the later cells.
std::vector<std::string> split_csv(std::string_view line, char separator);
// The text as one cell of a line with commas. It gets quotes only if it needs them.
std::string csv_cell(std::string_view text);

}  // namespace cubinet::inline util
