// CSV, through libcsv.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cubinet::inline util {

// The cells of one line, without quotes or the spaces around them. Where the quotes are not those
// of CSV, as in `"rack" 3, 470.82`, they group nothing: a lax reading would hide the later cells.
std::vector<std::string> split_csv(std::string_view line, char separator);

}  // namespace cubinet::inline util
