#include "util/csv.h"

#include <csv.h>

#include <algorithm>
#include <utility>

#include "util/text.h"

namespace cubinet::inline util {
namespace {

// A separator between two quotes becomes a zero byte. A quote after a digit means inches.
std::string without_quotes(std::string_view line, char separator) {
  std::string plain(line);
  for (auto open = plain.begin(); (open = std::find(open, plain.end(), '"')) != plain.end();
       ++open) {
    const auto close = std::find(open + 1, plain.end(), '"');
    if (close == plain.end() || (open != plain.begin() && is_digit(open[-1]))) continue;
    std::replace(std::exchange(open, close), close, separator, '\0');
  }
  return replace_all(plain, "\"", "");
}

}  // namespace

std::vector<std::string> split_csv(std::string_view line, char separator) {
  std::vector<std::string> cells;
  const auto add = [](void* cell, size_t size, void* to) {
    static_cast<decltype(cells)*>(to)->emplace_back(trim({static_cast<char*>(cell), size}));
  };
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  csv_set_delim(&parser, separator);
  const bool parsed =
      csv_parse(&parser, line.data(), line.size(), add, nullptr, &cells) == line.size() &&
      csv_fini(&parser, add, nullptr, &cells) == 0;
  csv_free(&parser);
  if (parsed) return cells;
  if (!contains(line, "\"")) throw std::bad_alloc();  // its only other failure
  cells = split_csv(without_quotes(line, separator), separator);
  for (std::string& cell : cells) std::ranges::replace(cell, '\0', separator);
  return cells;
}

std::string csv_cell(std::string_view text) {
  if (text.find_first_of(",\"\r\n") == std::string_view::npos) return std::string(text);
  std::string cell(csv_write(nullptr, 0, text.data(), text.size()), '\0');
  csv_write(cell.data(), cell.size(), text.data(), text.size());
  return cell;
}

}  // namespace cubinet::inline util
