#include "util/csv.h"

#include <csv.h>

#include "util/text.h"

namespace cubinet::inline util {

std::vector<std::string> split_csv(std::string_view line, char separator) {
  std::vector<std::string> cells;
  const auto add = [](void* cell, size_t size, void* to) {
    static_cast<decltype(cells)*>(to)->emplace_back(trim({static_cast<char*>(cell), size}));
  };
  csv_parser parser{};
  csv_init(&parser, 0);
  csv_set_delim(&parser, separator);
  const size_t parsed = csv_parse(&parser, line.data(), line.size(), add, nullptr, &cells);
  csv_fini(&parser, add, nullptr, &cells);
  csv_free(&parser);
  if (parsed != line.size()) throw std::bad_alloc();  // its only failure, unless it is strict
  return cells;
}

}  // namespace cubinet::inline util
