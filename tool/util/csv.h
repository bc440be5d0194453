// CSV, through libcsv.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cubinet::inline util {

// The cells of one line, without quotes or the spaces around them. Quotes may also stand inside a
// cell, as in `"rack" 3, 470.82`, where libcsv's lax mode would swallow the later cells.
std::vector<std::string> split_csv(std::string_view line, char separator);

}  // namespace cubinet::inline util
